use std::fs;
use std::time::Duration;

use caulk_host::{Exit, HostError, Job, JobEvent, JobOutput, Program, WhenRunning};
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
        line: "the line".to_owned(),
        timeout: None,
        note: String::new(),
    }
}

fn watch(
    run: impl FnOnce(&mut dyn FnMut(JobEvent<'_>)) -> Result<Exit, HostError>,
) -> Result<(Exit, Seen), HostError> {
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let mut notices = Vec::new();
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

fn stored_output(machine: &mut Machine, job: &Job) -> (JobOutput, String) {
    let mut output = Vec::new();
    let extent = machine.host.job_output(&job.folder, &mut |bytes| output.extend(bytes)).unwrap();
    (extent, String::from_utf8(output).unwrap())
}

fn bytes_in(folder: &str) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata().unwrap() {
        folder if folder.is_dir() => bytes_in(entry.path().to_str().unwrap()),
        file => file.len(),
    };
    fs::read_dir(folder).unwrap().map(|entry| size(entry.unwrap())).sum()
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
    assert_eq!(stored_output(&mut machine, &job).0, JobOutput::None);

    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert_eq!((exit, &*seen.stdout, &*seen.stderr), (Exit::Code(3), "out", "a\nb\n"));
    let (exit, seen) = run(&mut machine, &job).unwrap();
    assert_eq!((exit, seen.notices), (Exit::Code(3), vec!["AlreadyFinished".to_owned()]));
    assert_eq!(machine.read("runs"), "x\n");
    let (extent, output) = stored_output(&mut machine, &job);
    assert_eq!((extent, output.len()), (JobOutput::Whole, 7));
}

#[test]
fn no_value_is_left_in_the_private_folder() {
    let mut machine = Machine::new();
    let job = Job { env: pairs(&[("K", "hunter2")]), ..job(&machine, "test $K = hunter2") };
    assert!(run(&mut machine, &job).unwrap().0.success());
    assert_eq!(machine.tree("jobs")["1"], Node::Folder(0o700));
    assert!(!format!("{:?}", machine.tree("jobs")).contains("hunter2"));
}

#[test]
fn a_long_output_arrives_whole_and_only_its_end_is_kept() {
    let mut machine = Machine::new();
    let job = job(&machine, "seq 5000000; echo the cause >&2");
    let (_, seen) = run(&mut machine, &job).unwrap();
    assert!(seen.stdout.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=5_000_000));

    machine.host.tidy_jobs(&machine.path("jobs"), &[]).unwrap();
    assert!(bytes_in(&job.folder) < 25 << 20);
    let (extent, output) = stored_output(&mut machine, &job);
    assert_eq!(extent, JobOutput::End);
    assert!(output.len() > 8_000_000 && output.contains("the cause\n"));
    assert_eq!(output.lines().next().unwrap().len(), "4000000".len());
}

#[test]
fn a_job_that_nobody_follows_takes_bounded_room() {
    let mut machine = Machine::new();
    // The follower stalls until the flood of output is over, as if its link were very slow.
    let job = job(&machine, "head -c 200000000 /dev/zero; du -sk jobs >room; echo end");
    let mut notices = 0;
    let room = machine.path("room");
    let exit = machine.host.run_job(&job, &mut |event| {
        while !fs::read_to_string(&room).is_ok_and(|text| text.ends_with('\n')) {
            std::thread::sleep(Duration::from_millis(50));
        }
        let is_notice = |bytes: &[u8]| bytes.contains(&b'(');
        notices += u32::from(matches!(event, JobEvent::Stdout(bytes) if is_notice(bytes)));
    });
    assert_eq!((exit.unwrap(), notices), (Exit::Code(0), 1));
    let kib: u32 = machine.read("room").split('\t').next().unwrap().parse().unwrap();
    assert!(kib < 128 << 10, "{kib} KiB");
}

#[test]
fn older_jobs_lose_their_output_unless_they_are_spared() {
    let mut machine = Machine::new();
    let jobs: Vec<Job> = (1..=12)
        .map(|run| Job {
            folder: machine.path(&format!("jobs/{run}-1-1")),
            ..job(&machine, "head -c 7000000 /dev/zero")
        })
        .collect();
    for job in &jobs {
        machine.host.run_job(job, &mut |_| ()).unwrap();
    }
    machine.write("jobs/5-notes/output", "not a job's");
    machine.host.tidy_jobs(&machine.path("jobs"), &["2-1-1"]).unwrap();

    let is_whole = |job| stored_output(&mut machine, job).0 == JobOutput::Whole;
    let whole: Vec<bool> = jobs.iter().map(is_whole).collect();
    assert_eq!(whole, [[false, true, false].as_slice(), &[true; 9]].concat());
    assert_eq!(machine.read("jobs/5-notes/output"), "not a job's");
    assert_eq!(run(&mut machine, &jobs[0]).unwrap().1.notices, ["AlreadyFinished"]);
}

#[test]
fn a_job_that_is_stopped_has_failed_whatever_it_exits_with() {
    let mut machine = Machine::new();
    let job = job(&machine, "trap 'exit 0' TERM; echo ready; sleep 9999 & wait");
    let jobs = machine.path("jobs");
    let mut found = Vec::new();
    let mut other = caulk_host::Host::local(Vec::new());
    let exit = machine.host.run_job(&job, &mut |event| {
        if event == JobEvent::Stdout(b"ready\n") {
            let mut note = |line: &str| found.push(line.to_owned());
            other.await_jobs(&jobs, &[], WhenRunning::Stop, &mut note).unwrap();
        }
    });
    assert_eq!((exit.unwrap(), found), (Exit::Code(143), vec!["the line".to_owned()]));
}

#[test]
fn a_line_may_be_longer_than_one_variable() {
    let line = format!("v='{}'; printf %s \"$v\" | wc -c", "é".repeat(200_000));
    assert_eq!(run_line(&line).1.stdout, "400000\n");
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
