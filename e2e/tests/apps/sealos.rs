//! sealos' habits: templates in the Clusterfile and in an image, and files that are all executable.

use caulk_e2e::Site;

use crate::local::{Local, SHOW_FILES};

#[test]
fn the_clusterfile_is_a_template_and_config_files_are_not() {
    let lines = format!("CMD [\"echo $A $B $C >>~/log\", \"{SHOW_FILES}\"]");
    let local = Local::with_image(&lines, &[]);
    local.write("values.yaml", "{tag: 1, a: file, b: file}");
    let config =
        "apiVersion: apps.sealos.io/v1beta1\nkind: Config\nspec: {path: a, data: '{{ .a }}'}";
    local.write("config.yaml", config);
    let file = r#"
        apiVersion: apps.sealos.io/v1beta1
        kind: Cluster
        metadata: {name: default}
        spec:
          image:
            - shop:{{ .Values.tag }}
          env:
            - A={{ .Values.a }}
            - B={{ .Values.b }}
            - C={{ .Values.c | default "none" }}"#;
    local.apply_file(file, "--values values.yaml --set b=set --config-file config.yaml").succeeds();
    assert_eq!(local.take_log(), "file set none");
    assert_eq!(local.seen("a"), "{{ .a }}");
}

#[test]
fn each_host_gets_templates_rendered_with_its_own_env() {
    let site = Site::start(2);
    let lines = "LABEL sealos.io.type=patch\nCOPY etc etc\nCMD [\"./probe $(cat etc/disk)\"]";
    site.image_with("disks:1", lines, &[("etc/disk.tmpl", "{{ .DISK }}")]);
    let spec = "
        image: ['disks:1']
        env: [DISK=sda]
        hosts:
          - {ips: ['<host1>'], roles: [master]}
          - {ips: ['<host2>'], roles: [node], env: [DISK=sdb]}";
    site.apply(spec).succeeds();
    assert_eq!(site.ran(), ["sda", "sdb"]);

    site.apply(&spec.replace("sdb", "sdc")).succeeds();
    assert_eq!(site.ran(), ["", "sdc"]);
}

#[test]
fn the_files_of_an_image_that_sealos_built_are_executable() {
    // The label stands in for sealos' builder, which sets it.
    let lines = "COPY . .\nCOPY --chmod=600 opt/tool private\n\
                 CMD [\"opt/tool\", \"scripts/made\", \"stat -c %a private >>~/log\"]";
    let files = [("opt/tool", "echo tool >>~/log"), ("scripts/made.tmpl", "echo made >>~/log")];
    let local = Local::with_image(&format!("LABEL io.buildah.version=1.30.0\n{lines}"), &files);
    local.run("run shop:1").succeeds();
    assert_eq!(local.take_log(), "tool made 700");
    local.run("plan --check").succeeds();

    Local::with_image(lines, &files).run("run shop:1").fails().says("Permission denied");
}
