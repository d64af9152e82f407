//! Runs as a terminal shows them, and what goes to pipes and logs instead.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::operator::Operator;

/// With `job:1`, whose one command runs `script`, and `shop:1`, whose one app does.
fn with_script(script: &str) -> Operator {
    let operator = Operator::new();
    operator.write("src/job.sh", script);
    for (name, kubefile) in [
        ("job:1", "FROM scratch\nCOPY job.sh .\nCMD [\"sh job.sh\"]"),
        ("shop:1", "FROM scratch\nAPP web local://job.sh\nAPPCMDS web [\"sh job.sh\"]"),
    ] {
        operator.write("src/Kubefile", kubefile);
        operator.run(&["build", "-t", name, "src"]);
    }
    operator
}

#[track_caller]
fn assert_screen(screen: &str, expected: &str) {
    assert_eq!(screen.trim_end(), expected.trim(), "\n{screen}");
}

/// The loop also ends with the test's folder, so that a failed test leaves nothing running.
const WAIT: &str = "until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.1; done";

#[test]
fn a_running_step_shows_its_last_lines_and_leaves_one() {
    let wide = "wide ".repeat(30);
    let operator =
        with_script(&format!("seq 500; printf '\\033[2J{wide}\\n10%%\\r99%%\\n'; {WAIT}"));
    let mut terminal = operator.at_terminal("run shop:1 --no-wait");
    assert_screen(
        &terminal.wait_for("99%"),
        "
[1/3] join cluster default                                      done T
[2/3] copy shop:1                                 242 B copied, done T
[3/3] launch web                                                     T
  [local] 498
  [local] 499
  [local] 500
  [local] wide wide wide wide wide wide wide wide wide wide wide wide wide wide
  [local] 99%",
    );
    operator.write("go", "");
    assert_screen(
        &terminal.exits(0),
        "
[1/3] join cluster default                                      done T
[2/3] copy shop:1                                 242 B copied, done T
[3/3] launch web                                                done T
Done in T.",
    );
}

#[test]
fn the_end_of_what_an_images_own_command_prints_stays() {
    let screen = with_script("echo the URL is /shop").at_terminal("run job:1").exits(0);
    assert_screen(
        &screen,
        "
[1/3] join cluster default                                      done T
[2/3] copy job:1                                   21 B copied, done T
[3/3] run job:1                                                 done T
  [local] the URL is /shop
Done in T.",
    );
}

#[test]
fn a_failure_shows_the_command_and_the_end_of_its_output() {
    let operator = with_script("seq 100; echo \"$DB_PASSWORD is wrong\"; exit 7");
    let screen = operator.at_terminal("run shop:1 -e DB_PASSWORD=hush-hush").exits(1);
    let (screen, log) = screen.split_once("note: the run's log is ").expect("a note");
    assert_screen(
        screen,
        "
[1/3] join cluster default                                      done T
[2/3] copy shop:1                                  45 B copied, done T
[3/3] launch web                                              failed T
  [local] $ sh job.sh
  (`caulk logs` has 89 earlier lines)
  [local] 90
  [local] 91
  [local] 92
  [local] 93
  [local] 94
  [local] 95
  [local] 96
  [local] 97
  [local] 98
  [local] 99
  [local] 100
  [local] ******** is wrong
error: local: launch web: `sh job.sh` failed with exit status 7
help: if the cause is on the host, mend it, and the same command resumes here",
    );
    let log = fs::read_to_string(log.replace('\n', "")).expect("the log");
    assert!(log.contains("error [commandFailed]: local: launch web"), "{log}");
    assert!(operator.run(&["logs"]).starts_with("[local] 1\n"));
}

#[test]
fn a_step_that_is_interrupted_says_so() {
    let operator = with_script(&format!("echo waiting; {WAIT}"));
    let mut terminal = operator.at_terminal("run shop:1 --no-wait");
    terminal.wait_for("waiting");
    terminal.interrupt();
    let screen = terminal.exits(1);
    operator.write("go", "");
    assert_screen(
        screen.split_once("error: stopped on request").expect("an error").0,
        "
[1/3] join cluster default                                      done T
[2/3] copy shop:1                                  65 B copied, done T
[3/3] launch web                                             stopped T
Still running `sh job.sh`: local",
    );
}

#[test]
fn a_pipe_and_verbose_get_every_line() {
    let operator = with_script("seq 3");
    let piped = operator.try_run(&["run", "job:1"]);
    assert_eq!(piped.stdout, "[local] 1\n[local] 2\n[local] 3\n");
    assert!(piped.stderr.contains("[3/3] run job:1\n[local] $ sh job.sh\nDone in "), "{piped:?}");
    let screen = operator.at_terminal("run job:1 -v").exits(0);
    assert!(screen.contains("[2/2] run job:1\n[local] $ sh job.sh\n[local] 1\n"), "{screen}");
}

#[test]
fn quiet_prints_nothing_but_a_failure_and_what_a_question_is_about() {
    let operator = with_script("echo chatter; [ -z \"$FAIL\" ]");
    for command in [&["run", "job:1", "-q"][..], &["apply", "-q"], &["tag", "-q", "job:1", "b"]] {
        let outcome = operator.try_run(command);
        assert_eq!((outcome.code, outcome.stdout + &outcome.stderr), (Some(0), String::new()));
    }
    assert_eq!(operator.run(&["exec", "-q", "echo result"]), "[local] result\n");
    let failed = operator.try_run(&["run", "job:1", "-q", "-e", "FAIL=1"]).stderr;
    assert!(failed.starts_with("  [local] $ sh job.sh\n  [local] chatter\nerror: "), "{failed}");
    let mut terminal = operator.at_terminal("uninstall job -q");
    let screen = terminal.wait_for("[y/N]");
    assert!(screen.contains("\nThis removes: image job:1\nGo ahead? [y/N]"), "{screen}");
    terminal.type_in("y\n");
    terminal.exits(0);
}

#[test]
fn each_run_has_a_private_log_with_no_secret_and_no_output() {
    let operator = with_script("echo made-on-the-host");
    let line = "sh job.sh; : hush-typed hush-once --token hush-flag; exit 1";
    let secrets = ["-e", "DB_PASSWORD=hush-typed", "--once", "PLAIN=hush-once", "--cmd", line];
    let debugged = operator.try_run(&[&["run", "job:1", "--debug"], &secrets[..]].concat());
    assert!(debugged.stderr.contains("local: exit status 1"), "{debugged:?}");
    operator.run(&["plan"]);
    operator.run(&["reset", "--yes"]);

    let folder = fs::read_dir(operator.path("home/logs/default")).expect("the logs");
    let mut logs: Vec<_> = folder.map(|entry| entry.expect("a log").path()).collect();
    logs.sort();
    assert_eq!(logs.len(), 2, "{logs:?}");
    assert_eq!(fs::metadata(&logs[0]).expect("a log").permissions().mode() & 0o777, 0o600);
    let log = fs::read_to_string(&logs[0]).expect("a log");
    for told in ["run 1 of the cluster default", "step 3 of 3: run job:1", "local: $ sh job.sh"] {
        assert!(log.contains(told), "{told} is not in {log}");
    }
    assert!(!log.contains("hush") && !log.contains("made-on-the-host"), "{log}");
}

#[test]
fn only_the_latest_logs_are_kept_and_a_run_needs_none() {
    let operator = with_script("true");
    let old = |run| format!("home/logs/default/20200101T000000Z-run{run}.log");
    (1..=100).for_each(|run| operator.write(&old(run), ""));
    operator.write("home/logs/default/0-notes.log", "");
    operator.run(&["run", "job:1"]);
    assert!(!operator.path(&old(1)).exists() && operator.path(&old(2)).exists());
    assert!(operator.path("home/logs/default/0-notes.log").exists());

    operator.write("home/logs/other", "no folder");
    let outcome = operator.try_run(&["run", "job:1", "--cluster", "other"]);
    assert!(outcome.code == Some(0) && outcome.stderr.contains("has no log"), "{outcome:?}");
}
