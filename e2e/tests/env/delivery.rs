//! A value arrives, or `plan` refuses it.

use caulk_e2e::{Caulk, HostSpec, Site};

fn with_image(line: &str, files: &[(&str, &str)]) -> Caulk {
    let caulk = Caulk::new();
    let kubefile = format!("FROM scratch\nCOPY . .\nCMD {}", serde_json::json!([line]));
    caulk.build("app:1", &kubefile, files);
    caulk
}

#[test]
fn a_value_under_the_limit_arrives_however_much_quoting_it_needs() {
    let caulk = with_image(r#"printf %s "$(V)" "$V" | wc -c"#, &[]);
    let value = format!("V={}", "'".repeat(120_000));
    caulk.run_with("run app:1 -e", &[&value]).succeeds().prints("240000");
}

#[test]
fn an_env_that_no_process_could_get_is_refused_by_plan() {
    let caulk = with_image("true", &[]);
    let env: Vec<String> = (0..20).map(|n| format!("K{n}={}", "x".repeat(120_000))).collect();
    let spec = serde_json::json!({"image": ["app:1"], "env": env});
    caulk.write("Clusterfile", format!("apiVersion: caulk/v1\nkind: Cluster\nspec: {spec}\n"));
    caulk.run("plan -f Clusterfile").fails().says("2 MiB").says("Config");
}

#[test]
fn a_name_that_the_shell_keeps_is_refused_unless_its_value_is_taken_another_way() {
    let script = [("install.sh", "#!/bin/sh\necho \"$PWD\"\n")];
    for line in ["echo \"$PWD\"", "./install.sh", "echo $(PWD) ${PWD}"] {
        with_image(line, &script).run("run app:1 -e PWD=x").fails().says("the shell sets PWD");
    }
    with_image("echo got $(OPTIND)", &[]).run("run app:1 -e OPTIND=x").succeeds().prints("got x");
    let caulk = with_image("cat etc/a", &[("etc/a.tmpl", "got {{ .IFS }}")]);
    caulk.run("run app:1 -e IFS=x").succeeds().prints("got x");
}

#[test]
fn a_name_that_bash_will_not_assign_arrives_where_bash_is_sh() {
    let site = Site::of(&[HostSpec::debian()]);
    site[0].sh("ln -sf bash /usr/bin/sh");
    site.image("app:1", "CMD [\"echo got $UID $GROUPS\"]");
    site.run("run app:1 -e UID=1500 -e GROUPS=ops <hosts>").succeeds().prints("got 1500 ops");
}

#[test]
fn no_value_stays_in_a_jobs_folder() {
    let site = Site::start(2);
    site.image("app:1", "LABEL sealos.io.type=patch\nCMD [\"test -n $(A)$(B)\"]");
    site.run("run app:1 -e A=lasting-value --once B=passing-value <hosts>").succeeds();
    site[1].try_sh("grep -r -e lasting-value -e passing-value /var/lib/caulk").exits(1);
}

const SEALOS_STYLE: &str =
    r#"if [ -n "$uninstall" ]; then echo removing; else echo installing; fi"#;

#[test]
fn uninstall_holds_for_one_run() {
    let caulk = with_image(SEALOS_STYLE, &[]);
    caulk.run("run app:1 -e uninstall=true").succeeds().prints("removing");
    caulk.run("apply").succeeds().says("Nothing to do");
    caulk.run("run app:1").succeeds().prints("installing").never_says("uses remembered");

    caulk.run("run app:1 --image-env app:1 uninstall=true").succeeds().prints("removing");
    caulk.run("apply -e OTHER=1").succeeds().prints("installing");
    caulk.run("apply -e uninstall=true").succeeds().prints("removing");
}
