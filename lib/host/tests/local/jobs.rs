use std::fs;
use std::time::Duration;

use caulk_host::{Exit, HostError, Job, JobEvent, Program};
use proptest::prelude::*;

use crate::fixture::{Machine, Node, assert_fails, pairs, seeded};

#[derive(Debug, Default)]
struct Seen {
    stdout: String,
    stderr: String,
    notices: Vec<String>,
}

fn job(machine: &Machine, line: &str) -> Job {
    Job {
        folder: machine.path("jobs/1"),
        workdir: machine.root.clone(),
        env: Vec::new(),
        program: Program::Shell(line.to_owned()),
        timeout: None,
        note: String::new(),
    }
}

fn watch(
    run: impl FnOnce(&mut dyn FnMut(JobEvent<'_>)) -> Result<Exit, HostError>,
) -> Result<(Exit, Seen), HostError> {
    let (mut stdout, mut stderr, mut notices) = (Vec::new(), Vec::new(), Vec::new());
    let exit = run(&mut |event| match event {
        JobEvent::Stdout(bytes) => stdout.extend(bytes),
        JobEvent::Stderr(bytes) => stderr.extend(bytes),
        notice => notices.push(format!("{notice:?}")),
    })?;
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ok((exit, Seen { stdout, stderr, notices }))
}

fn run(machine: &mut Machine, job: &Job) -> Result<(Exit, Seen), HostError> {
    watch(|events| machine.host.run_job(job, events))
}

fn run_line(line: &str) -> (Exit, Seen) {
    let mut machine = Machine::new();
    let job = job(&machine, line);
    run(&mut machine, &job).unwrap()
}

#[test]
fn a_job_runs_once_and_keeps_its_output() {
    let mut machine = Machine::new();
    let job = job(
        &machine,
        "echo x >>runs; printf out; echo a >/dev/stderr; echo b >/dev/stderr; exit 3",
    );
    assert_eq!(machine.host.job_output(&job.folder).unwrap(), None);

    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert_eq!((exit, &*seen.stdout, &*seen.stderr), (Exit::Code(3), "out", "a\nb\n"));
    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert_eq!((exit, seen.notices), (Exit::Code(3), vec!["AlreadyFinished".to_owned()]));
    assert_eq!(machine.read("runs"), "x\n");
    assert_eq!(machine.host.job_output(&job.folder).unwrap().unwrap().len(), 7);
}

#[test]
fn the_env_is_not_left_in_the_private_folder() {
    let mut machine = Machine::new();
    let job = Job { env: pairs(&[("K", "hunter2")]), ..job(&machine, "test ${#K} = 7") };
    assert!(run(&mut machine, &job).unwrap().0.success());
    assert_eq!(machine.tree("jobs")["1"], Node::Folder(0o700));
    assert!(!format!("{:?}", machine.tree("jobs")).contains("hunter2"));
}

#[test]
fn a_job_has_no_input_no_stray_descriptor_and_no_stray_variable() {
    let line = "cat; for n in 3 4 5 6; do { : >&$n; } 2>/dev/null && echo open $n; done; env";
    let stdout = run_line(line).1.stdout;
    for stray in ["open", "LC_ALL", "CAULK"] {
        assert!(!stdout.contains(stray), "{stdout}");
    }
    assert!(stdout.contains("PATH=/usr/bin:/bin\n"), "{stdout}");
}

#[test]
fn a_killed_job_is_a_failure_with_a_status() {
    for (line, code) in [("kill -KILL $$", 137), ("kill 0", 143), ("kill -INT $$", 130)] {
        assert_eq!(run_line(line).0, Exit::Code(code), "{line}");
    }
}

#[test]
fn a_job_ends_although_what_it_started_holds_its_output() {
    let line = "while [ -d \"$PWD\" ]; do sleep 1; done & echo started";
    let (exit, seen) = run_line(line);
    assert_eq!((exit, &*seen.stdout), (Exit::Code(0), "started\n"));
}

#[test]
fn a_time_limit_stops_all_of_the_job() {
    let mut machine = Machine::new();
    let line = "sleep 9999 & echo $! >child; wait";
    let job = Job { timeout: Some(Duration::from_secs(2)), ..job(&machine, line) };
    assert_eq!(run(&mut machine, &job).unwrap().0, Exit::TimedOut);
    let stat = fs::read_to_string(format!("/proc/{}/stat", machine.read("child").trim()));
    assert!(stat.as_ref().map_or(true, |stat| stat.contains(") Z ")), "{stat:?}");
}

#[test]
fn a_job_that_died_with_no_status_is_reported_and_run_again() {
    let mut machine = Machine::new();
    let line = "[ -e died ] && exit; : >died; set -- $(readlink jobs/1/owner); kill -KILL -- -$1; sleep 1; : >ended";
    let job = job(&machine, line);
    assert_fails(run(&mut machine, &job), "outcome is unknown");
    assert_eq!(machine.read("ended"), "", "the program must not run twice at once");
    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert_eq!((exit, seen.notices), (Exit::Code(0), vec!["OutcomeUnknown".to_owned()]));
}

#[test]
fn what_cannot_run_says_why() {
    let mut machine = Machine::new();
    let sound = job(&machine, "echo ran");
    for (job, cause) in [
        (Job { env: pairs(&[("a;b", "")]), ..sound.clone() }, "`a;b`"),
        (Job { env: pairs(&[("K", "a\0b")]), ..sound.clone() }, "K holds a NUL"),
        (Job { program: Program::Argv(Vec::new()), ..sound.clone() }, "empty"),
        (Job { folder: "jobs".into(), ..sound.clone() }, "not absolute"),
    ] {
        assert_fails(run(&mut machine, &job), cause);
    }
    let job = Job { workdir: machine.path("nowhere"), ..sound };
    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert!(
        !exit.success() && seen.stdout.is_empty() && seen.stderr.contains("nowhere"),
        "{seen:?}"
    );
}

#[test]
fn exec_passes_on_much_output_and_leaves_nothing() {
    let mut machine = Machine::new();
    let program = Program::Shell("yes | head -c 3000000 >&2; pwd; exit 2".into());
    let (exit, seen) = watch(|events| machine.host.exec(&[], &program, events)).unwrap();
    assert_eq!((exit, seen.stderr.len()), (Exit::Code(2), 3_000_000));
    assert_eq!(seen.stdout, format!("{}\n", machine.root));
    assert!(machine.tree("").is_empty());
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn values_arrive_byte_for_byte(value in r#"(\$\(exit\)|[\x01-\x7f]|['"\\\n$`%]|[^\x00]){0,60}"#) {
        let mut machine = Machine::new();
        let argv = ["sh", "-c", r#"printf '%s|%s' "$1" "$K""#, "sh", &value].map(String::from);
        let job = Job { env: pairs(&[("K", &value)]), program: Program::Argv(argv.into()), ..job(&machine, "") };
        prop_assert_eq!(run(&mut machine, &job).unwrap().1.stdout, format!("{value}|{value}"));
    }
}
