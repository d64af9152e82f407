//! Which apps are launched, and which are launched again.

use crate::local::Local;

const APPS: &str = "APP db local://db.sh\nAPP api local://api.sh\nAPP web local://web.sh\n";
const SCRIPTS: [(&str, &str); 3] =
    [("db.sh", "echo db >>~/log"), ("api.sh", "echo api >>~/log"), ("web.sh", "echo web >>~/log")];

fn shop(last_line: &str) -> Local {
    Local::with_image(&format!("{APPS}{last_line}"), &SCRIPTS)
}

#[test]
fn the_kubefile_says_what_runs() {
    for (last_line, ran) in [
        ("", "db api web"),
        (r#"LAUNCH ["web", "db"]"#, "web db"),
        (r#"CMDS ["sh application/apps/api/api.sh", "echo end >>~/log"]"#, "api end"),
        (r#"APPCMDS api ["echo", "words", ">>~/log"]"#, "db words web"),
    ] {
        let local = shop(last_line);
        local.run("run shop:1").succeeds();
        assert_eq!(local.take_log(), ran, "{last_line}");
    }
}

#[test]
fn the_clusterfile_adds_to_that_or_replaces_it() {
    for (spec, ran) in [
        ("apps: [{appName: api}]", "db web api"),
        ("apps: [{appName: web}, {appName: db}]", "web db"),
        ("apps: [{appName: api, configureOnly: true}]", "db web"),
        ("appNames: [api, db]", "api db"),
        ("appNames: []", ""),
        ("skipApps: [db]", "web"),
    ] {
        let local = shop(r#"LAUNCH ["db", "web"]"#);
        local.apply(spec).succeeds();
        assert_eq!(local.take_log(), ran, "{spec}");
    }
}

#[test]
fn the_apps_flag_launches_only_those_named() {
    let local = shop("");
    local.run("run shop:1 --apps wbe").fails().says("wbe, which is not an app").says("`web`");
    local.run("run shop:1 --apps web,db").succeeds();
    assert_eq!(local.take_log(), "web db");
    local.run("run shop:1 --apps api").succeeds().never_says("removes");
    assert_eq!(local.take_log(), "api");
}

#[test]
fn only_the_app_whose_files_env_or_launch_changed_is_launched_again() {
    let local = shop("");
    local.apply("").succeeds();
    local.take_log();
    for (fields, ran) in [
        ("delete: {cmds: ['true']}", ""),
        ("env: [A=1]", "api"),
        ("env: [A=1], appFiles: [{filePath: note, values: a}]", "api"),
        ("env: [A=1], launch: {cmds: [echo mine >>~/log]}", "mine"),
        ("", "api"),
    ] {
        local.apply(&format!("apps: [{{appName: api, {fields}}}]")).succeeds();
        assert_eq!(local.take_log(), ran, "{fields}");
    }

    let scripts = [SCRIPTS[0], SCRIPTS[1], ("web.sh", "echo web2 >>~/log")];
    local.build("shop:1", &format!("FROM scratch\n{APPS}"), &scripts);
    local.run("apply").succeeds();
    assert_eq!(local.take_log(), "web2");
}
