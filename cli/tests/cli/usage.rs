//! Options, and files as people save them.

use crate::operator::Operator;

#[test]
fn wrong_usage_exits_with_2_and_a_failure_with_1() {
    let cases: [(&[&str], i32, &str); 10] = [
        (&["run", "a", "-e", "NOVALUE"], 2, "KEY=value"),
        (&["run", "a", "--image-env", "a", "NOVALUE"], 2, "KEY=value"),
        (&["run", "a", "-e", "K=1", "--unset", "K"], 2, "both"),
        (&["run", "a", "--timeout", "30"], 2, "30s"),
        (&["run", "a", "--cluster", "../up"], 2, "cannot name a cluster"),
        (&["delete"], 2, "--nodes"),
        (&["run", "a", "--masters", ""], 1, "name no host"),
        (&["run", "./missing"], 1, "no folder or archive"),
        (&["apply", "-f", "missing"], 1, "missing"),
        (&["status"], 1, "no cluster named default"),
    ];
    let operator = Operator::new();
    for (arguments, code, words) in cases {
        let outcome = operator.try_run(arguments);
        assert!(
            outcome.code == Some(code)
                && outcome.stderr.contains(words)
                && outcome.stdout.is_empty(),
            "{arguments:?}: {outcome:#?}"
        );
    }
}

#[test]
fn a_login_with_no_host_does_not_install_on_this_machine() {
    let operator = Operator::new();
    operator.write("app/Kubefile", "FROM scratch\nCMD [\"touch $HOME/ran\"]\n");
    assert!(operator.try_run(&["run", "./app", "-u", "ops"]).stderr.contains("no host"));
    assert!(!operator.path("ran").exists());
    operator.run(&["run", "./app"]);
    assert!(operator.path("ran").exists());
}

#[test]
fn what_gen_writes_loads_the_same_however_it_is_saved() {
    let operator = Operator::new();
    let options = [
        "gen",
        "a:1",
        "b:2",
        "-m",
        "192.0.2.1-2",
        "-p",
        "007",
        "-e",
        "K=é: #$x",
        "--cmd",
        "one\ntwo",
    ];
    let text = operator.run(&options);
    operator.write("clean", &text);
    let clean = operator.run(&["config", "-f", "clean", "-o", "json"]);
    assert_eq!(
        clean.replace("{\n        \"secretRef\": \"not-shown\"\n      }", "\"007\""),
        operator.run(&[&options[..], &["-o", "json"]].concat())
    );

    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16, format!("---\n{text}---\n# end").as_bytes()] {
        operator.write("saved", bytes);
        assert_eq!(operator.run(&["config", "-f", "saved", "-o", "json"]), clean);
    }
}

#[test]
fn gen_overwrites_a_file_only_with_force() {
    let operator = Operator::new();
    operator.write("Clusterfile", "edited");
    assert_eq!(operator.try_run(&["gen", "a:1", "-o", "Clusterfile"]).code, Some(1));
    assert_eq!(operator.read("Clusterfile"), "edited");
    operator.run(&["gen", "a:1", "-o", "Clusterfile", "--force"]);
    assert!(operator.read("Clusterfile").contains("name: a:1"));
}
