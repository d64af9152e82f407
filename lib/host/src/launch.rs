//! Builds the shell text that sets up a program's environment and then `exec`s the program.
//!
//! The text is passed only through pipes, so no env value is ever on a disk or a command line.

use caulk_base::shell::{is_identifier, is_reserved, quote};

use crate::error::{HostError, Result};
use crate::job::Program;

/// The environment that a job's own env is added to.
pub(crate) enum BaseEnv {
    /// root's environment, which is the same on every SSH host whoever logged in.
    Root,
    Given(Vec<(String, String)>),
}

const ROOT_ENV: &str = "\
HOME=~root
KUBECONFIG=/etc/kubernetes/admin.conf
[ -e $KUBECONFIG ] || KUBECONFIG=$HOME/.kube/config
export HOME KUBECONFIG USER=root LOGNAME=root
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
";

/// Where `/bin/sh` is bash, it refuses or ignores an assignment to these, so `env` passes them
/// instead.
const INHERITED_ONLY: [&str; 3] = ["UID", "EUID", "GROUPS"];

/// Linux limits an environment variable to 128 KiB, so a longer line is split over several.
const PART_BYTES: usize = 100 << 10;

/// With no `workdir`, the program starts in `$HOME`.
pub(crate) fn launch_text(
    base: &BaseEnv,
    workdir: Option<&str>,
    env: &[(String, String)],
    program: &Program,
) -> Result<String> {
    // The braces make a text that was cut short a syntax error. The shell and `env` are found before
    // the env can change PATH, and kept in `$1` and `$2`, which no key can name.
    let mut text =
        String::from("{\nset -- \"$(command -v bash || command -v sh)\"\nexec </dev/null\n");
    let (inherited, exported): (Vec<_>, Vec<_>) =
        env.iter().partition(|(key, _)| INHERITED_ONLY.contains(&key.as_str()));
    let mut exec = String::from("exec");
    if !inherited.is_empty() {
        text += "set -- \"$1\" \"$(command -v env)\"\n";
        exec += " \"$2\"";
        exec.extend(inherited.iter().map(|(key, value)| format!(" {key}={}", quote(value))));
    }
    match base {
        BaseEnv::Root => text += ROOT_ENV,
        BaseEnv::Given(env) => {
            // The operator's environment may hold names that are read-only in this shell, so errors
            // are ignored.
            for (key, value) in env.iter().filter(|(key, _)| is_identifier(key)) {
                text += &format!("command export {key}={} 2>/dev/null\n", quote(value));
            }
        }
    }
    text += &match workdir {
        Some(workdir) => format!("cd {} || exit\n", quote(workdir)),
        None => "cd \"${HOME:-/}\" 2>/dev/null || cd /\n".to_owned(),
    };
    for (key, value) in exported.into_iter().filter(|(key, _)| !is_reserved(key)) {
        text += &export(key, value)?;
    }
    text += &match program {
        Program::Argv(argv) if argv.is_empty() => {
            return Err(HostError::invalid("the command is empty"));
        }
        Program::Argv(argv) => argv.iter().fold(exec, |text, word| text + " " + &quote(word)),
        Program::Shell(line) => become_shell(&exec, line),
    };
    Ok(text + "\n}")
}

/// The text that `exec`s a shell to run `line`. The line may hold secrets, so it is passed in
/// variables and not as an argument.
fn become_shell(exec: &str, mut line: &str) -> String {
    let mut text = String::new();
    let mut names = String::new();
    let mut uses = String::new();
    for number in 0.. {
        let (part, rest) = line.split_at(line.floor_char_boundary(PART_BYTES));
        text += &format!("export CAULK_LINE_{number}={}\n", quote(part));
        names += &format!(" CAULK_LINE_{number}");
        uses += &format!("${{CAULK_LINE_{number}}}");
        line = rest;
        if line.is_empty() {
            break;
        }
    }
    format!("{text}{exec} \"$1\" -c 'eval \"unset{names}; {uses}\"' \"${{1##*/}}\"")
}

fn export(key: &str, value: &str) -> Result<String> {
    if !is_identifier(key) {
        return Err(HostError::invalid(format!("the env key `{key}` cannot be exported"))
            .help("use letters, digits and `_`, and do not start with a digit"));
    }
    if value.contains('\0') {
        let message = format!("the value of {key} holds a NUL character, which no env can carry");
        return Err(HostError::invalid(message));
    }
    Ok(format!("export {key}={} || exit\n", quote(value)))
}
