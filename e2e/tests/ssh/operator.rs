//! An operator who logs in with the real binary, and uses the library for what that cannot show.

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use caulk_e2e::{Caulk, HostSpec, Hosts, Outcome, wait_until};
use caulk_host::{Exit, Host, HostError, Job, JobEvent, Program, SshClient, SshOptions, SshTarget};
use serde_json::json;

pub(crate) struct Operator {
    pub(crate) caulk: Caulk,
    pub(crate) hosts: Hosts,
    pub(crate) options: SshOptions,
    runs: Cell<u32>,
}

impl Operator {
    pub(crate) fn of(specs: &[HostSpec]) -> Self {
        let caulk = Caulk::new();
        caulk.build("who:1", "FROM scratch\nCMD [\"id\"]\n", &[]);
        let options = SshOptions {
            home: Some(caulk.home()),
            system: "/etc/ssh".into(),
            agent: None,
            known_hosts: caulk.state().join("clusters/default/known_hosts"),
            record_new_keys: true,
            connect_timeout: Duration::from_secs(120),
        };
        Self { caulk, hosts: Hosts::of(specs), options, runs: Cell::new(0) }
    }

    pub(crate) fn debian() -> Self {
        Self::of(&[HostSpec::debian()])
    }

    /// A host with no credential.
    pub(crate) fn bare(&self, index: usize) -> SshTarget {
        SshTarget { host: self.hosts[index].address(), ..SshTarget::default() }
    }

    pub(crate) fn with_key(&self, index: usize) -> SshTarget {
        SshTarget { key_file: Some(self.hosts.key()), ..self.bare(index) }
    }

    pub(crate) fn with_password(&self, user: &str, password: &str) -> SshTarget {
        SshTarget { user: Some(user.into()), password: Some(password.into()), ..self.bare(0) }
    }

    pub(crate) fn client(&self) -> SshClient {
        SshClient::new(self.options.clone()).unwrap()
    }

    #[track_caller]
    pub(crate) fn connect(&self, target: &SshTarget) -> Host {
        self.client().connect(target).unwrap().0
    }

    /// Runs `plan` or `apply` on a Clusterfile that logs in as `target`, and has work to do there.
    pub(crate) fn run(&self, verb: &str, target: &SshTarget) -> Outcome {
        let mut ssh = json!({
            "user": target.user,
            "port": target.port,
            "passwd": target.password,
            "pk": target.key_file,
            "pkData": target.key_data,
            "pkPasswd": target.key_passphrase,
            "proxyJump": target.proxy_jump,
        });
        ssh.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let run = self.runs.replace(self.runs.get() + 1);
        let spec = json!({
            "ssh": ssh,
            "hosts": [{"ips": [target.host], "roles": ["master"]}],
            "env": [format!("RUN={run}")],
            "image": ["who:1"],
        });
        let head = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}";
        let spec = spec.to_string().replace('\u{feff}', r"\uFEFF");
        self.caulk.write("Clusterfile", format!("{head}\nspec: {spec}\n"));
        let mut command = self.caulk.command(&format!("{verb} -f Clusterfile"));
        Outcome::of(command.envs(self.options.agent.iter().map(|it| ("SSH_AUTH_SOCK", it))))
    }

    /// What a login that must succeed has to say.
    #[track_caller]
    pub(crate) fn notes(&self, target: &SshTarget) -> String {
        self.run("apply", target).succeeds().prints("uid=0").stderr
    }

    #[track_caller]
    pub(crate) fn gets_root(&self, target: &SshTarget) {
        self.notes(target);
    }

    #[track_caller]
    pub(crate) fn is_refused(&self, target: &SshTarget, causes: &[&str]) {
        let refused = self.run("apply", target).exits(1);
        causes.iter().fold(refused, |refused, cause| refused.says(cause));
    }

    /// Makes a key in `~/.ssh` that no host accepts yet.
    pub(crate) fn new_key(&self, name: &str, arguments: &[&str]) -> PathBuf {
        let key = self.caulk.write(".ssh/.made", "").with_file_name(name);
        Outcome::of(Command::new("ssh-keygen").args(arguments).arg("-f").arg(&key)).succeeds();
        key
    }

    pub(crate) fn authorize(&self, key: &Path) {
        let public = std::fs::read_to_string(key.with_extension("pub")).unwrap();
        self.hosts[0].sh(&format!("echo '{public}' >>/etc/ssh/authorized_keys"));
    }

    /// Starts the real ssh-agent with these keys, and any certificates beside them.
    pub(crate) fn start_agent(
        &mut self,
        keys: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Agent {
        let socket = self.caulk.home().join("agent");
        _ = std::fs::remove_file(&socket);
        let mut agent = Command::new("ssh-agent");
        let agent =
            Agent(agent.arg("-Da").arg(&socket).stdout(Stdio::null()).spawn().expect("ssh-agent"));
        wait_until("the agent listens", || UnixStream::connect(&socket).is_ok());
        Outcome::of(Command::new("ssh-add").env("SSH_AUTH_SOCK", &socket).args(keys)).succeeds();
        self.options.agent = Some(socket);
        agent
    }
}

pub(crate) struct Agent(Child);

impl Drop for Agent {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) notices: Vec<String>,
}

impl Seen {
    pub(crate) fn note(&mut self, event: JobEvent<'_>) {
        match event {
            JobEvent::Stdout(bytes) => self.stdout += &String::from_utf8_lossy(bytes),
            JobEvent::Stderr(bytes) => self.stderr += &String::from_utf8_lossy(bytes),
            notice => self.notices.push(format!("{notice:?}")),
        }
    }

    pub(crate) fn run(&mut self, host: &mut Host, job: &Job) -> Result<Exit, HostError> {
        host.run_job(job, &mut |event| self.note(event))
    }
}

/// The stdout of a line that must succeed.
#[track_caller]
pub(crate) fn exec(host: &mut Host, line: &str) -> String {
    let mut seen = Seen::default();
    let exit = host.exec(&[], &Program::Shell(line.into()), &mut |event| seen.note(event));
    assert_eq!((exit.unwrap(), &*seen.stderr), (Exit::Code(0), ""), "{line}");
    seen.stdout
}

/// A data root that any slip in quoting would break.
pub(crate) const ROOT: &str = "/srv/a 'b\" $(c) *\\n é\nd";

pub(crate) fn job(name: &str, line: &str) -> Job {
    Job {
        folder: format!("{ROOT}/jobs/{name}"),
        workdir: "/srv".into(),
        env: Vec::new(),
        program: Program::Shell(line.into()),
        line: line.into(),
        timeout: None,
        note: String::new(),
    }
}
