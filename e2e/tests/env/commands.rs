//! Which command an image runs, how it runs, and when it may change.

use caulk_e2e::{Site, user};

#[test]
fn a_given_argv_meets_no_shell() {
    let site = Site::start(1);
    site.image("a:1", "");
    site.image("b:1", "");
    let arguments = ["two words", "", "*", "$HOME", ";", "`id`", "'", "--force"];

    site.run_with("run a:1 <hosts> -- ./probe", &arguments).succeeds();
    assert_eq!(site[0].take_call().arguments, arguments);

    site.apply(&format!(
        "image: [{{name: 'b:1', command: {:?}}}]",
        [&["./probe"], &arguments[..]].concat()
    ))
    .succeeds();
    assert_eq!(site[0].take_call().arguments, arguments);
}

#[test]
fn an_images_default_is_one_argv_only_with_an_exec_form_entrypoint() {
    let site = Site::start(1);
    let cases: [(&str, &[&[&str]]); 6] = [
        (
            "ENTRYPOINT [\"./probe\", \"a\"]\nCMD [\"b c\", \"-c\", \"*\"]",
            &[&["a", "b c", "-c", "*"]],
        ),
        ("CMD [\"./probe a b\", \"./probe pro*\"]", &[&["a", "b"], &["probe"]]),
        ("CMD ./probe a && ./probe b", &[&["a"], &["b"]]),
        ("ENTRYPOINT [\"/bin/sh\", \"-c\"]\nCMD [\"./probe a\", \"./probe b\"]", &[&["a"], &["b"]]),
        ("ENTRYPOINT ./probe a\nCMD ./probe b", &[&["a"], &["b"]]),
        ("ENTRYPOINT [\"./probe a\"]\nCMD [\"./probe b\"]", &[&["a"], &["b"]]),
    ];
    for (number, (kubefile, expected)) in cases.into_iter().enumerate() {
        site.image(&format!("app{number}:1"), kubefile);
        site.run(&format!("run app{number}:1 <hosts>")).succeeds();
        let calls: Vec<_> = site[0].take_calls().into_iter().map(|call| call.arguments).collect();
        assert_eq!(calls, expected, "{kubefile}");
    }
}

#[test]
fn each_cmd_is_one_shell_line_and_spec_command_goes_to_the_first_image() {
    let site = Site::start(1);
    for name in ["a:1", "b:1", "c:1"] {
        site.image(name, "");
    }

    site.apply("command: [./probe 1 && ./probe 2, ./probe 3]\nimage: [a:1, b:1]").succeeds();
    assert_eq!(site[0].ran(), "1; 2; 3; b:1");

    site.run_with("run c:1", &["--cmd", "./probe x,y | cat", "--cmd", "./probe z"]).succeeds();
    assert_eq!(site[0].ran(), "x,y; z");
}

#[test]
fn a_line_runs_as_root_in_the_images_folder_with_a_defined_env() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["cd /; exit 0", "./probe"]"#);

    site.run(&format!("run app:1 -u {} <hosts>", user::NOPASSWD_SUDOER)).succeeds();
    let call = site[0].take_call();
    assert_eq!(call.user_id, "0");
    assert!(call.folder.starts_with("/var/lib/caulk/"), "{call:?}");
    assert_eq!(call.var("HOME"), Some("/root"));
    assert_eq!(call.var("KUBECONFIG"), Some("/root/.kube/config"));
    for folder in ["/usr/local/bin", "/usr/sbin", "/bin"] {
        assert!(call.env["PATH"].split(':').any(|it| it == folder), "{call:?}");
    }

    site[0].write("/etc/kubernetes/admin.conf", "");
    site.run("run app:1").succeeds();
    assert_eq!(site[0].take_call().var("KUBECONFIG"), Some("/etc/kubernetes/admin.conf"));
}

#[test]
fn a_given_command_is_remembered_and_once_it_succeeds_changes_only_by_force() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.image("app:2", "");
    site[0].fail("typo");

    site.run("run app:1 <hosts> -- ./probe typo").fails();
    site.run("run app:1 -- ./probe first").succeeds();
    site.run("run app:1 -- ./probe first").succeeds();
    site.run("run app:2").succeeds();
    assert_eq!(site[0].ran(), "typo; first; first; first");

    site.run("run app:2 -- ./probe second").fails().says("--force");
    site.run("run app:2 --yes --cmd ./probe").fails().says("--force");
    site.apply("image: [{name: 'app:2', command: [./probe, second]}]").fails().says("--force");
    site.run("run app:2").succeeds();
    assert_eq!(site[0].ran(), "first");

    site.run("run app:2 --force -- ./probe second").succeeds();
    site.run("run app:2").succeeds();
    assert_eq!(site[0].ran(), "second; second");
}

#[test]
fn an_images_own_default_may_change_or_be_overridden() {
    let site = Site::start(1);
    for word in ["old", "new"] {
        site.image("app:1", &format!("CMD [\"./probe {word}\"]"));
        site.run("run app:1 <hosts>").succeeds();
    }
    site.run("run app:1 -- ./probe mine").succeeds();
    assert_eq!(site[0].ran(), "old; new; mine");
}
