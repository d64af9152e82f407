//! Where a value must not be seen.

use caulk_e2e::Site;

#[test]
fn no_value_stands_on_a_command_line_of_the_host() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["test -n \"$(V)\" && ./probe waiting"]"#);
    site[0].hold("waiting");

    let running = site.spawn("run app:1 -e V=not-for-ps <hosts>");
    let running = running.wait_until("the line runs", || site[0].is_holding("waiting"));
    site[0].try_sh("ps -ewwo args").prints("probe waiting").never_says("not-for-ps");
    let readable = "su guest -c 'grep -rs not-for-ps /var/lib/caulk /tmp'";
    assert_eq!(site[0].try_sh(readable).stdout, "");
    site[0].release("waiting");

    running.finish().succeeds();
    assert_eq!(site[0].take_call().var("V"), Some("not-for-ps"));
}

#[test]
fn plan_status_and_history_mask_what_a_key_calls_secret() {
    let site = Site::start(1);
    site.image("app:1", "");
    let keys = ["DB_PASSWORD", "apiToken", "LICENCE_KEY", "CLIENT_SECRET"];
    let flags = keys.map(|key| format!("-e {key}=hidden-1")).join(" ");
    site.run(&format!("run app:1 {flags} <hosts>")).succeeds();
    assert_eq!(site[0].take_call().var("apiToken"), Some("hidden-1"));
    site.run("run app:1").succeeds().never_says("hidden-");

    let changed = keys.map(|key| format!("{key}=hidden-2")).join(", ");
    site.clusterfile(&format!("image: [{{name: 'app:1', env: [{changed}]}}]"));
    for command in ["plan -f Clusterfile", "plan -v -f Clusterfile", "status", "history"] {
        for format in ["", "-o json"] {
            site.run(&format!("{command} {format}")).succeeds().prints("app").never_says("hidden-");
        }
    }
}
