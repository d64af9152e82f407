//! The diffs that `plan` shows.

use crate::local::Local;

#[test]
fn a_diff_is_from_the_original_and_later_from_what_was_placed() {
    let local = Local::with_app(&[("web/a.yaml", "name: web\nreplicas: 1\n")]);
    let spec = |count| {
        let file = format!("{{filePath: a.yaml, valueType: section, values: 'replicas: {count}'}}");
        format!("apps: [{{appName: web, appFiles: [{file}]}}]")
    };
    local.clusterfile(&spec(2));
    local
        .run("plan -v")
        .succeeds()
        .prints("file a.yaml")
        .prints("-replicas: 1")
        .prints("+replicas: 2");
    assert!(!local.home().join("seen").exists());

    local.run("apply").succeeds();
    local.run("plan --check").succeeds();
    local.clusterfile(&spec(3));
    local.run("plan --check").exits(3).prints("-replicas: 2").prints("+replicas: 3");
    local.clusterfile("apps: [{appName: web}]");
    local.run("plan").succeeds().prints("-********").prints("+replicas: 1");
}

#[test]
fn an_upgrade_shows_the_files_that_the_image_changed() {
    let local = Local::with_app(&[("web/a", "old\n"), ("web/same", "same\n")]);
    local.apply("").succeeds();
    let kubefile = "FROM scratch\nAPP web local://web\nAPPCMDS web [\"true\"]";
    local.build("shop:1", kubefile, &[("web/a", "new\n"), ("web/same", "same\n")]);
    local.run("plan").succeeds().prints("-old").prints("+new").never_says("same");
}

/// A spec in which every secret starts with `hush` and ends in `number`.
fn with_secrets(number: u8, launch: &str) -> String {
    let spec = "
        env: [ROOT_PASSWORD=hush-root-#]
        apps:
          - appName: web
            env: [API_TOKEN=hush-env-#]
            appFiles:
              - {filePath: login.yaml, preProcessor: toSecret, values: 'user: hush-#'}
              - {filePath: values.yaml, valueType: section, values: '{password: hush-#, size: #}'}
              - {filePath: dsn, valueType: args, values: DB_PASSWORD=hush-args-#}
            launch: ";
    format!("{spec}{launch}").replace('#', &number.to_string())
}

#[test]
fn neither_new_secrets_nor_old_ones_are_shown() {
    let files = [
        ("web/Chart.yaml", "name: web"),
        ("web/values.yaml", "size: 0"),
        ("web/dsn", "connect {{ .DB_PASSWORD }}\n"),
        ("web/header.tmpl", "Bearer {{ .API_TOKEN }}\n"),
        ("etc/root.tmpl", "root {{ .ROOT_PASSWORD }}\n"),
    ];
    let local = Local::with_image("COPY etc etc\nAPP web local://web", &files);
    for number in [1, 2] {
        local.clusterfile(&with_secrets(number, "{helm: {values: 'auth.token=hush-#'}}"));
        local.run("plan").succeeds().never_says("hush").never_says("aHVzaC");
        for command in ["plan -v", "plan -o json"] {
            let hush_in_base64 = "aHVzaC";
            let plan = local.run(command).succeeds().never_says("hush").never_says(hush_in_base64);
            let plan = plan.prints("+connect ********").prints("+root ********");
            plan.prints("+  user: ********").prints(&format!("size: {number}"));
        }
        local.apply(&with_secrets(number, "{cmds: ['true']}")).succeeds().never_says("hush");
    }
}
