use std::time::Duration;

use caulk_e2e::{Host, HostSpec, wait_until};
use caulk_host::{ErrorKind, Exit, Job, JobEvent, Program};

use crate::operator::{Operator, ROOT, Seen, exec, job};

const HELD: &str = "echo x >>runs; echo one; until [ -e go ]; do sleep 0.1; done; echo two";

/// One host each with dash, bash and busybox as `/bin/sh`.
pub(crate) fn every_shell() -> Operator {
    let operator =
        Operator::of(&[HostSpec::debian(), HostSpec::debian(), HostSpec::busybox().ipv6()]);
    operator.hosts[1].sh("ln -sf bash /bin/sh");
    operator
}

pub(crate) fn signal_sessions(host: &Host, signal: &str) {
    host.sh(&format!("kill -{signal} $(busybox ps | busybox awk '/[s]shd: root/ {{ print $1 }}')"));
}

/// Runs [`HELD`] until its first line has arrived, and then lets `fault` break the link.
fn interrupt(host: &mut caulk_host::Host, seen: &mut Seen, fault: impl Fn()) -> String {
    let outcome = host.run_job(&job("held", HELD), &mut |event| {
        seen.note(event);
        if matches!(event, JobEvent::Stdout(_)) {
            fault();
        }
    });
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LinkLost, "{error}");
    error.to_string()
}

/// Runs [`HELD`] to its end, which is allowed once the job's state is known.
fn resume(host: &mut caulk_host::Host, seen: &mut Seen, machine: &Host) {
    let outcome = host.run_job(&job("held", HELD), &mut |event| {
        seen.note(event);
        machine.write("/srv/go", "");
    });
    assert_eq!(outcome.unwrap(), Exit::Code(0));
}

#[test]
fn every_shell_gives_values_statuses_and_the_defined_env() {
    let operator = every_shell();
    let value: String =
        (1..=127u8).map(char::from).chain("$(exit) '\\0é\u{81}\n\n".chars()).collect();
    for index in 0..3 {
        let mut host = operator.connect(&operator.with_key(index));
        let argv = ["sh", "-c", r#"printf %s "$1$K"; printf %s "$PWD" >&2"#, "sh", &value];
        let values = Job {
            env: vec![("K".into(), value.clone())],
            program: Program::Argv(argv.map(String::from).into()),
            workdir: ROOT.into(),
            ..job("values", "")
        };
        let mut seen = Seen::default();
        assert!(seen.run(&mut host, &values).unwrap().success());
        assert_eq!((seen.stdout, &*seen.stderr), (value.repeat(2), ROOT));

        let run = |host: &mut _, job| Seen::default().run(host, &job).unwrap();
        assert_eq!(run(&mut host, job("killed", "kill -KILL $$")), Exit::Code(137));
        assert_eq!(run(&mut host, job("daemon", "sleep 9999 &")), Exit::Code(0));
        let limited = Job { timeout: Some(Duration::from_secs(1)), ..job("slow", "sleep 8888; :") };
        assert_eq!(run(&mut host, limited), Exit::TimedOut);
        assert!(!exec(&mut host, "busybox ps").contains("sleep 8888"));

        assert_eq!(
            exec(&mut host, "echo $0 $KUBECONFIG"),
            ["bash /root/.kube/config\n", "sh /root/.kube/config\n"][index / 2]
        );
        operator.hosts[index].write("/etc/kubernetes/admin.conf", "");
        assert_eq!(exec(&mut host, "echo $KUBECONFIG"), "/etc/kubernetes/admin.conf\n");
    }
}

#[test]
fn a_flood_on_either_stream_stalls_neither() {
    let operator = Operator::debian();
    let mut host = operator.connect(&operator.with_key(0));
    let flood = job("flood", "yes | head -c 6000000 >&2; yes | head -c 7000000");
    let mut seen = Seen::default();
    assert!(seen.run(&mut host, &flood).unwrap().success());
    assert_eq!((seen.stderr.len(), seen.stdout.len()), (6_000_000, 7_000_000));
    let mut kept = 0;
    host.job_output(&flood.folder, &mut |bytes| kept += bytes.len()).unwrap();
    assert_eq!(kept, 13_000_000);
}

#[test]
fn a_job_outlives_its_link_and_no_output_comes_twice() {
    let operator = every_shell();
    for (index, machine) in operator.hosts.iter().enumerate() {
        let (mut host, mut seen) = (operator.connect(&operator.with_key(index)), Seen::default());
        interrupt(&mut host, &mut seen, || signal_sessions(machine, "KILL"));
        resume(&mut host, &mut seen, machine);
        assert_eq!((&*seen.stdout, &*seen.notices.concat()), ("one\ntwo\n", "Reattached"));
        assert_eq!(machine.read("/srv/runs"), "x\n");
    }
}

#[test]
fn a_job_that_died_with_its_host_runs_again() {
    let operator = every_shell();
    for (index, machine) in operator.hosts.iter().enumerate() {
        let (mut host, mut seen) = (operator.connect(&operator.with_key(index)), Seen::default());
        interrupt(&mut host, &mut seen, || machine.stop());
        machine.start();
        resume(&mut host, &mut seen, machine);
        assert_eq!((&*seen.stdout, &*seen.notices.concat()), ("one\none\ntwo\n", "OutcomeUnknown"));
    }
}

#[test]
fn a_quiet_job_is_waited_for_and_a_silent_host_is_not() {
    let operator = Operator::debian();
    operator.caulk.write(".ssh/config", "ServerAliveInterval 1\nServerAliveCountMax 7");
    let (mut host, mut seen) = (operator.connect(&operator.with_key(0)), Seen::default());
    assert!(seen.run(&mut host, &job("quiet", "sleep 10")).unwrap().success());

    let error = interrupt(&mut host, &mut seen, || signal_sessions(&operator.hosts[0], "STOP"));
    assert!(error.contains("has not answered for 8 s"), "{error}");
}

#[test]
fn a_connection_that_ended_while_idle_is_made_again() {
    let operator = Operator::debian();
    let (mut host, machine) = (operator.connect(&operator.with_key(0)), &operator.hosts[0]);
    signal_sessions(machine, "KILL");
    wait_until("the session is gone", || !machine.sh("ps ax").contains("sshd: root"));
    assert_eq!(host.observe(ROOT).unwrap().hostname, "host1");

    machine.sh("rm /bin/tar");
    assert!(host.observe(ROOT).unwrap_err().to_string().contains("lacks: tar"));
}
