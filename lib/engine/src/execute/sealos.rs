//! Carries out the `sealos exec` and `sealos scp` that an image's script gives.
//!
//! sealos runs them from the first master, which has every host's login. Here the operator's
//! machine does, so no host gets a login.

use std::io::{Seek, Write};
use std::path::Path;

use caulk_base::{Diagnostic, parallel};
use caulk_host::{Call, Exit, Host, JobEvent, Program, Reply};
use caulk_spec::record::HostId;
use caulk_spec::{Address, MASTER, NODE};

use super::Executor;
use crate::fleet::recorded_target;

pub(super) const PROGRAM: &str = "sealos";

/// A script gets no more than this of each host's output.
const MOST_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Debug, Default, PartialEq, Eq)]
struct Request {
    /// The subcommand and its operands.
    words: Vec<String>,
    cluster: Option<String>,
    roles: Vec<String>,
    addresses: Vec<String>,
}

impl Executor<'_> {
    pub(super) fn answer_sealos(&self, caller: HostId, call: &Call) -> Reply {
        self.try_to_answer(caller, call).unwrap_or_else(|error| Reply {
            status: 1,
            stdout: String::new(),
            stderr: format!("{PROGRAM}: {}\n", error.message),
        })
    }

    fn try_to_answer(&self, caller: HostId, call: &Call) -> Result<Reply, Diagnostic> {
        let usage = || {
            Diagnostic::error(
                "under caulk, a script can give only `sealos exec LINE` and `sealos scp FROM TO`",
            )
        };
        if !call.arguments.iter().any(|word| word == "exec" || word == "scp") {
            return Err(usage());
        }
        let request = Request::parse(&call.arguments)?;
        let hosts = self.chosen_by(&request)?;
        match request.words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["exec", line @ ..] if !line.is_empty() => {
                let program = Program::Shell(line.join(" "));
                Ok(self.on_each(&hosts, |host, reply| run(host, &program, reply)))
            }
            ["scp", source, destination] => {
                let scratch = tempfile::tempdir().map_err(Diagnostic::from_io)?;
                let source = Path::new(&call.workdir).join(source);
                fetch(&mut self.connect(caller)?, &source, scratch.path())?;
                let name =
                    source.file_name().map_or(scratch.path().into(), |it| scratch.path().join(it));
                Ok(self.on_each(&hosts, |host, reply| send(host, &name, destination, reply)))
            }
            _ => Err(usage()),
        }
    }

    /// As in sealos, addresses win over roles, and a role that no host has is no error.
    fn chosen_by(&self, request: &Request) -> Result<Vec<HostId>, Diagnostic> {
        let own = &self.identity.1;
        if let Some(other) = request.cluster.as_ref().filter(|it| *it != own && *it != "default") {
            return Err(Diagnostic::error(format!("a script of {own} cannot act on {other}")));
        }
        let record = &self.state().record;
        if !request.addresses.is_empty() {
            let limit = self.guard.limits.hosts;
            let lists = request.addresses.iter().map(|text| Address::expand(text, limit));
            return record.find_hosts(&lists.collect::<Result<Vec<_>, _>>()?.concat());
        }
        let has_role = |id: HostId, role: &str| match (record.host_spec(id), &self.hosts[&id].node)
        {
            (Some(host), _) => host.has_role(role),
            (None, Some(node)) if !node.is_master => role == NODE,
            (None, _) => role == MASTER,
        };
        let all_leave = self.hosts.values().all(|host| host.leaving);
        let present = self.hosts.iter().filter(|(_, host)| all_leave || !host.leaving);
        let is_chosen = |id: &HostId| {
            request.roles.is_empty() || request.roles.iter().any(|role| has_role(*id, role))
        };
        Ok(present.map(|(id, _)| *id).filter(is_chosen).collect())
    }

    /// With several hosts, each line of output starts with its host's address.
    fn on_each(
        &self,
        hosts: &[HostId],
        act: impl Fn(&mut Host, &mut Reply) -> Result<(), Diagnostic> + Sync,
    ) -> Reply {
        let replies = parallel::map(hosts.iter().copied(), self.options.parallel.get(), |id| {
            let mut reply = Reply::default();
            let outcome = self.connect(id).and_then(|mut host| act(&mut host, &mut reply));
            (&self.hosts[&id], reply, outcome)
        });
        let mut all = Reply::default();
        for (host, reply, outcome) in replies {
            for (whole, part) in [(&mut all.stdout, reply.stdout), (&mut all.stderr, reply.stderr)]
            {
                match hosts {
                    [_] => *whole += &part,
                    _ => whole.extend(part.lines().map(|line| format!("{host}\t{line}\n"))),
                }
            }
            if let Err(error) = outcome {
                all.status = 1;
                all.stderr += &format!("{PROGRAM}: {host}: {}\n", error.message);
            }
        }
        all
    }

    /// The run's own connections are busy with their tasks, so a call has its own.
    fn connect(&self, id: HostId) -> Result<Host, Diagnostic> {
        let target = recorded_target(&self.hosts[&id], self.credentials)?;
        let mut host = match self.client.as_ref().zip(target) {
            Some((client, target)) => client.connect(&target)?.0,
            None => Host::local(self.supplies.context.local_env.clone()),
        };
        host.set_stop(Some(self.stop));
        Ok(host)
    }
}

impl Request {
    fn parse(arguments: &[String]) -> Result<Self, Diagnostic> {
        let mut request = Self::default();
        let mut arguments = arguments.iter();
        while let Some(word) = arguments.next() {
            let (flag, attached) = match word.split_once('=') {
                _ if word == "--" => break,
                _ if word == "--debug" => continue,
                _ if !word.starts_with('-') => {
                    request.words.push(word.clone());
                    continue;
                }
                Some((flag, value)) => (flag, Some(value)),
                None if word.starts_with("--") => (word.as_str(), None),
                None => word.split_at_checked(2).map_or((word.as_str(), None), |(flag, rest)| {
                    (flag, Some(rest).filter(|it| !it.is_empty()))
                }),
            };
            let value = attached.or_else(|| arguments.next().map(String::as_str));
            let list = value.into_iter().flat_map(|it| it.split(',')).map(str::to_owned);
            match flag {
                "-c" | "--cluster" if value.is_some() => request.cluster = value.map(str::to_owned),
                "-r" | "--roles" if value.is_some() => request.roles.extend(list),
                "--ips" if value.is_some() => request.addresses.extend(list),
                _ => {
                    let known = "only --roles, --ips and --cluster are taken, each with a value";
                    return Err(Diagnostic::error(format!("{flag}: {known}")));
                }
            }
        }
        request.words.extend(arguments.cloned());
        Ok(request)
    }
}

fn run(host: &mut Host, program: &Program, reply: &mut Reply) -> Result<(), Diagnostic> {
    let [mut stdout, mut stderr] = [Vec::new(), Vec::new()];
    let mut is_cut = false;
    let exit = host.exec(&[], program, &mut |event| {
        let (kept, bytes) = match event {
            JobEvent::Stdout(bytes) => (&mut stdout, bytes),
            JobEvent::Stderr(bytes) => (&mut stderr, bytes),
            _ => return,
        };
        is_cut |= kept.len() > MOST_OUTPUT_BYTES;
        kept.extend(bytes.iter().filter(|_| !is_cut));
    })?;
    reply.stdout += &String::from_utf8_lossy(&stdout);
    reply.stderr += &String::from_utf8_lossy(&stderr);
    match exit {
        _ if is_cut => Err(Diagnostic::error("the command printed more than 4 MiB")),
        Exit::Code(0) => Ok(()),
        exit => Err(Diagnostic::error(format!("the command failed with {exit}"))),
    }
}

/// Brings a file or a folder of the host's into `scratch`, with files in place of links.
fn fetch(host: &mut Host, source: &Path, scratch: &Path) -> Result<(), Diagnostic> {
    let (folder, name) = match source.parent().zip(source.file_name()) {
        Some((folder, name)) => (folder, format!("./{}", name.to_string_lossy())),
        None => (source, ".".to_owned()),
    };
    let pack = ["tar", "-chf", "-", "-C", &folder.to_string_lossy(), &name].map(str::to_owned);
    let mut archive = tempfile::tempfile().map_err(Diagnostic::from_io)?;
    let (mut written, mut said) = (Ok(()), Vec::new());
    let exit = host.exec(&[], &Program::Argv(pack.into()), &mut |event| match event {
        JobEvent::Stdout(bytes) if written.is_ok() => written = archive.write_all(bytes),
        JobEvent::Stderr(bytes) => said.extend(bytes),
        _ => {}
    })?;
    if !exit.success() {
        return Err(Diagnostic::error(String::from_utf8_lossy(&said).trim()));
    }
    let unpacked = written.and_then(|()| archive.rewind());
    unpacked.and_then(|()| tar::Archive::new(archive).unpack(scratch)).map_err(Diagnostic::from_io)
}

/// sealos makes the folders that are missing, and puts a folder's content at the destination itself.
fn send(
    host: &mut Host,
    source: &Path,
    destination: &str,
    reply: &mut Reply,
) -> Result<(), Diagnostic> {
    if !destination.starts_with('/') {
        return Err(Diagnostic::error(format!("{destination} is not an absolute path")));
    }
    let (source, folder) = match Path::new(destination).parent() {
        Some(parent) if !source.is_dir() => (source.to_owned(), parent.to_string_lossy()),
        _ => (source.join("."), destination.into()),
    };
    run(host, &Program::Argv(["mkdir", "-p", &folder].map(str::to_owned).into()), reply)?;
    Ok(host.upload(&source, destination).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Request, Diagnostic> {
        Request::parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn flags_stand_anywhere_and_in_any_spelling() {
        let request = parse("--debug exec -ra,b A=1 --roles=c -c x --ips 192.0.2.1 -- -r").unwrap();
        assert_eq!(request.words, ["exec", "A=1", "-r"]);
        assert_eq!(request.roles, ["a", "b", "c"]);
        assert_eq!((request.cluster.unwrap(), request.addresses.len()), ("x".to_owned(), 1));
        for wrong in ["exec -r", "exec --user root id", "exec - id", "exec -é"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
