//! The kinds of fault that users of cluster installers report, one test each.

use std::fs;
use std::process::Command;

use caulk_e2e::{HostSpec, Outcome, PASSWORD, Site, noise, repo_file, user};

const PATCH: &str = "LABEL sealos.io.type=patch";

#[test]
fn env_does_not_leak_between_images() {
    let site = Site::start(1);
    site.image("a:1", "");
    site.image("b:1", "ENV NAME=own");

    site.run("run a:1 -e NAME=x <hosts>").succeeds();
    assert_eq!(site[0].take_call().var("NAME"), Some("x"));
    site.run("run b:1").succeeds();
    assert_eq!(site[0].take_call().var("NAME"), Some("own"));
}

#[test]
fn env_given_once_does_not_stick() {
    let site = Site::start(1);
    site.image("app:1", "");

    site.run("run app:1 --once uninstall=true <hosts>").succeeds();
    assert_eq!(site[0].take_call().var("uninstall"), Some("true"));
    site.run("run app:1").succeeds();
    assert_eq!(site[0].take_call().var("uninstall"), None);
}

#[test]
fn env_is_not_lost_when_a_host_is_added() {
    let site = Site::start(2);
    site.image(
        "base:1",
        "LABEL sealos.io.type=rootfs sealos.io.version=v1beta1\nENV criData=/default",
    );

    site.run("run base:1 -e criData=/d -i <key> --masters <host1>").succeeds();
    site.run("add --nodes <host2>").succeeds();
    assert_eq!(site[1].take_call().var("criData"), Some("/d"));
}

#[test]
fn a_password_arrives_as_typed_and_a_failed_login_hints_at_quoting() {
    let site = Site::start(1);
    site.image("app:1", "");

    // What is left of the password once the operator's shell has expanded it.
    site.run("run app:1 --masters <host1> -p ab").fails().says("quote");
    site.run(&format!("run app:1 --masters <host1> -p {PASSWORD} -e DB={PASSWORD}")).succeeds();
    assert_eq!(site[0].take_call().var("DB"), Some(PASSWORD));
}

#[test]
fn an_unknown_reference_is_warned_of_first_and_prints_as_text() {
    let site = Site::start(1);
    site.image(
        "app:1",
        r#"CMD ["printf '%s-%s\\n' first line >&2", "echo got: $(NOPE) >/srv/out"]"#,
    );

    let outcome = site.run("run app:1 <hosts>").succeeds().says("first-line");
    let before_any_line = outcome.stderr.split("first-line").next().unwrap();
    assert!(
        before_any_line.lines().any(|it| it.contains("warning") && it.contains("NOPE")),
        "{outcome}"
    );
    assert_eq!(site[0].read("/srv/out"), "got: $(NOPE)\n");
}

#[test]
fn an_override_is_not_ignored() {
    let site = Site::start(1);
    site.image("app:1", "");

    site.run_with("run app:1 <hosts> --cmd", &["./probe hi"]).succeeds();
    assert_eq!(site[0].ran(), "hi");
}

#[test]
fn a_failure_is_not_hidden_by_a_later_line() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["./probe before", "false", "./probe after"]"#);

    site.run("run app:1 <hosts>").fails().says("false");
    assert_eq!(site[0].ran(), "before");
}

#[test]
fn one_images_failure_does_not_block_another() {
    let site = Site::start(1);
    site.image("bad:1", "");
    site.image("good:1", "");
    site[0].fail("bad:1");

    site.run("run bad:1 <hosts>").fails();
    site.run("run good:1").succeeds();
    assert_eq!(site[0].ran(), "bad:1; good:1");
    site.run("status").prints("failed");
}

#[test]
fn a_retried_add_resumes_at_the_step_that_failed() {
    let site = Site::start(2);
    site.image("base:1", &format!("{PATCH}\nCMD [\"./probe prepare\", \"./probe join\"]"));
    site.run("run base:1 -i <key> --masters <host1>").succeeds();
    site.ran();

    site[1].fail("join");
    site.run("add --nodes <host2>").fails();
    site[1].release("join");
    site.run("add --nodes <host2>").succeeds();
    assert_eq!(site.ran(), ["", "prepare; join; join"]);
}

#[test]
fn leftovers_do_not_break_a_retry() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["mkdir -p scratch && ./probe $(V) && rm probe"]"#);
    site[0].fail("wrong");

    site.run("run app:1 -e V=wrong <hosts>").fails();
    site.run("run app:1 -e V=mended").succeeds();
    site.run("run app:1").succeeds();
    assert_eq!(site[0].ran(), "wrong; mended; mended");
}

#[test]
fn reset_of_some_hosts_is_refused_and_points_to_delete() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.run("run tuning:1 <hosts>").succeeds();
    let before = site.recorded_spec();

    for flags in ["--nodes <host2>", "--masters <host1>"] {
        let refusal = site.run(&format!("reset {flags} --force")).says("caulk delete");
        assert_ne!(refusal.code, Some(0), "{refusal}");
    }
    assert_eq!(site.recorded_spec(), before);
    assert!(site.iter().all(|host| host.exists("/var/lib/caulk/identity")));
}

#[test]
fn the_ssh_port_reaches_every_connection() {
    let site = Site::of(&vec![HostSpec::debian().port(2222); 2]);
    site.image("tuning:1", PATCH);

    site.apply("ssh: {pk: <key>, port: 2222}\nhosts: [{ips: [<host1>], roles: [master]}]\nimage: [tuning:1]")
        .succeeds();
    for words in
        ["add --nodes <host2>", "run tuning:1", "exec true", "scp Clusterfile /srv", "logs 1"]
    {
        site.run(words).succeeds();
    }
    assert_eq!(site.ran(), ["tuning:1; tuning:1"; 2]);

    site.run("delete --nodes <host2> --yes").succeeds();
    assert!(site[1].exists("/srv/Clusterfile") && !site[1].exists("/var/lib/caulk/identity"));
}

#[test]
fn commands_and_copies_both_escalate_when_sudo_needs_a_password() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.write("note", "copied");

    site.run(&format!("run app:1 --masters <host1> -u {} -p {PASSWORD}", user::PASSWORD_SUDOER))
        .succeeds();
    site.run("scp note /srv/note").succeeds();
    site.run_with("exec", &["id -u >>/srv/note"]).succeeds();

    assert_eq!(site[0].take_call().user_id, "0");
    assert_eq!(site[0].sh("cat /srv/note; stat -c %U /srv/note"), "copied\n0\nroot\n");
}

#[test]
fn the_first_master_is_not_special() {
    let site = Site::start(4);
    site.image("tuning:1", PATCH);
    site.image("app:1", "");
    site.run("run tuning:1 app:1 -i <key> --masters <host1>,<host2>,<host3>").succeeds();
    site.ran();
    site[0].stop();

    site.run("add --nodes <host4>").succeeds();
    assert_eq!(site.ran(), ["", "", "", "tuning:1"]);
    site.run("run app:1").succeeds();
    assert_eq!(site.ran(), ["", "app:1", "", ""]);
}

#[test]
fn a_later_host_gets_what_the_others_have() {
    let site = Site::start(2);
    site.image("base:1", PATCH);
    site.image("base:2", PATCH);
    site.run("run base:1 -i <key> --masters <host1>").succeeds();
    site.run("run base:2").succeeds();

    // Neither moving the tag nor pruning may change what the cluster runs.
    site.image("base:2", &format!("{PATCH}\nCMD [\"./probe rebuilt\"]"));
    site.run("prune").succeeds();
    site.run("add --nodes <host2>").succeeds();
    assert_eq!(site.ran(), ["base:1; base:2", "base:2"]);
}

#[test]
fn a_password_lies_in_one_private_file_and_nowhere_else() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["cat; env; ps -ewwo args"]"#);
    let first = format!("run app:1 --masters <host1> -u {} -p {PASSWORD}", user::PASSWORD_SUDOER);

    for words in [
        &first,
        "run app:1",
        "config",
        "config -o json",
        "status",
        "history",
        "history -o json",
        "logs",
    ] {
        site.run(words).succeeds().never_says(PASSWORD);
    }

    let find = |tests: &[&str]| {
        let mut find = Command::new("find");
        find.arg(site.caulk.state()).arg(site.caulk.home()).args(["-type", "f"]).args(tests);
        Outcome::of(find.arg("-print")).succeeds().stdout
    };
    let holding = |text| ["-exec", "grep", "-qF", text, "{}", ";"];
    let with_password = find(&holding(PASSWORD));
    assert_eq!(with_password.lines().count(), 1, "{with_password}");
    assert!(
        !fs::read_to_string(with_password.trim()).unwrap().contains("app:1"),
        "it is the record"
    );
    assert_eq!(find(&[&holding(PASSWORD)[..], &["!", "-perm", "600"]].concat()), "");
    assert_eq!(
        find(&[&["-path", "*/clusters/*"], &holding("app:1")[..], &["!", "-perm", "600"]].concat()),
        ""
    );

    site[0]
        .try_sh(&format!("grep -rlF '{PASSWORD}' /var/lib/caulk /var/log /tmp /home /root"))
        .fails();
}

#[test]
fn a_line_has_no_time_limit_unless_one_is_set() {
    let site = Site::start(1);
    site.image("slow:1", "");
    site[0].hold("slow:1");

    site.run("run slow:1 --timeout 1s <hosts>").fails().says("--timeout");
    assert!(!site[0].is_holding("slow:1"));

    let running =
        site.spawn("run slow:1").wait_until("the line runs", || site[0].is_holding("slow:1"));
    site[0].sh("sleep 3");
    site[0].release("slow:1");
    running.finish().succeeds();
}

#[test]
fn many_files_travel_as_one_stream_and_then_only_the_change() {
    let site = Site::of(&[HostSpec::debian().sshd("LogLevel VERBOSE")]);
    site.write("many/Kubefile", "FROM scratch\nCOPY data data\nCMD [\"cp -r data /srv\"]");
    for (number, content) in noise(5_000_000).chunks(1000).enumerate() {
        site.caulk.write(&format!("many/data/{number}"), content);
    }
    let bytes_of_a_run = || {
        let before = site[0].bytes_received();
        site.run("run ./many <hosts>").succeeds();
        site[0].bytes_received() - before
    };

    let first = bytes_of_a_run();
    assert_eq!(site[0].sh("ls /srv/data | wc -l"), "5000\n");
    let sessions = site[0].read("/var/log/sshd.log").matches("Starting session").count();
    assert!((1..50).contains(&sessions), "{sessions} sessions");

    site.write("many/data/4321", "changed");
    let second = bytes_of_a_run();
    assert_eq!(site[0].read("/srv/data/4321"), "changed\n");
    // The lists of files travel again, also that of the version which is kept for a rollback.
    assert!(second < first * 2 / 5, "{first} bytes, and then {second}");
}

#[test]
fn uninstall_runs_the_delete_commands() {
    let site = Site::start(1);
    let probe = fs::read_to_string(repo_file("e2e/hosts/probe")).unwrap();
    site.image_with("shop:1", "APP web local://web.sh\nLAUNCH [\"web\"]", &[("web.sh", &probe)]);
    site.apply(
        "
        image: [shop:1]
        apps: [{appName: web, launch: {cmds: [sh web.sh up]}, delete: {cmds: [sh web.sh down]}}]",
    )
    .succeeds();

    site.run("uninstall shop:1 --yes").succeeds();
    assert_eq!(site[0].ran(), "up; down");
    site.run("config").succeeds().never_says("shop");
}

#[test]
fn plan_prints_a_change_and_makes_none() {
    let site = Site::start(1);
    site.image("old:1", "");
    site.image("new:1", "");
    let files = || {
        let list = ["-type", "f", "-path", "*/clusters/*", "-exec", "sha256sum", "{}", "+"];
        let records =
            Outcome::of(Command::new("find").arg(site.caulk.state()).args(list)).succeeds();
        (
            records.stdout,
            site[0].sh("find /srv /var/lib -path '/srv/*' -ls -o -path '*/caulk*' -ls"),
        )
    };

    site.clusterfile("image: [old:1]");
    site.run("plan -f Clusterfile").succeeds().prints("old:1").prints(&site[0].address());
    assert_eq!(files(), (String::new(), String::new()));
    site.run("apply -f Clusterfile").succeeds();
    site.run("plan -f Clusterfile --check").succeeds();

    let before = files();
    assert!(!before.0.is_empty() && !before.1.is_empty());
    site.clusterfile("image: [new:1]");
    site.run("plan -f Clusterfile --check").exits(3).prints("old").prints("new:1");
    assert!(
        site.run("plan -f Clusterfile -o json").succeeds().json().to_string().contains("new:1")
    );
    assert_eq!(files(), before);
}
