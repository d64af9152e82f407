//! The shell text that sets up a program's environment and becomes the program.
//!
//! It travels through pipes alone, so no env value is ever on a disk or a command line.

use caulk_base::shell::{is_identifier, quote};

use crate::error::{HostError, Result};
use crate::job::Program;

/// What lies under a job's own env.
pub(crate) enum BaseEnv {
    /// The same on every SSH host, whoever logged in.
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

/// With no `workdir`, the program starts in `$HOME`.
pub(crate) fn launch_text(
    base: &BaseEnv,
    workdir: Option<&str>,
    env: &[(String, String)],
    program: &Program,
) -> Result<String> {
    // The braces make a text that was cut short a syntax error. The shell is found before the env
    // can change PATH, and kept in `$1`, which no key can name.
    let mut text =
        String::from("{\nset -- \"$(command -v bash || command -v sh)\"\nexec </dev/null\n");
    match base {
        BaseEnv::Root => text += ROOT_ENV,
        BaseEnv::Given(env) => {
            // The operator's own environment may hold names that this shell keeps to itself.
            for (key, value) in env.iter().filter(|(key, _)| is_identifier(key)) {
                text += &format!("command export {key}={} 2>/dev/null\n", quote(value));
            }
        }
    }
    text += &match workdir {
        Some(workdir) => format!("cd {} || exit\n", quote(workdir)),
        None => "cd \"${HOME:-/}\" 2>/dev/null || cd /\n".to_owned(),
    };
    for (key, value) in env {
        text += &export(key, value)?;
    }
    text += &match program {
        Program::Argv(argv) if argv.is_empty() => {
            return Err(HostError::invalid("the command is empty"));
        }
        Program::Argv(_) => format!("exec {}", program.as_shell_text()),
        // The line may hold values too, so it is no argument either.
        Program::Shell(line) => format!(
            "export CAULK_LINE={}\n\
             exec \"$1\" -c 'eval \"unset CAULK_LINE; $CAULK_LINE\"' \"${{1##*/}}\"",
            quote(line)
        ),
    };
    Ok(text + "\n}")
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
