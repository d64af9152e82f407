//! Calls of the shell functions in `scripts/`.

use caulk_base::shell::{DISCARD, REPLACE};
use caulk_spec::{Program, quote};

use crate::Line;

const COMMON: &str = include_str!("scripts/common.sh");

/// Defines `set_hosts`, which needs `replace_file`.
pub(crate) const HOSTS_FILE: &str = include_str!("scripts/hosts_file.sh");

/// Runs the function `name`, with `functions` and those of `common.sh` in scope.
pub fn call(functions: &str, name: &str, arguments: &[&str]) -> Program {
    let words: Vec<_> = arguments.iter().map(|argument| quote(argument)).collect();
    Program::Shell(format!(
        "{COMMON}{DISCARD}{REPLACE}{HOSTS_FILE}{functions}\n{name} {}",
        words.join(" ")
    ))
}

/// The files of `scripts/` that steps call.
#[derive(Clone, Copy)]
pub(crate) enum Script {
    /// Sets up the balancer and the registry.
    Services,
    /// Runs kubeadm on the node itself.
    Node,
    /// Acts on nodes from a master.
    Master,
    Clean,
}

impl Script {
    pub(crate) fn call(self, name: &str, arguments: &[&str]) -> Program {
        let functions = match self {
            Self::Services => include_str!("scripts/services.sh"),
            Self::Node => include_str!("scripts/node.sh"),
            Self::Master => include_str!("scripts/master.sh"),
            Self::Clean => {
                concat!(include_str!("scripts/node.sh"), include_str!("scripts/clean.sh"))
            }
        };
        call(functions, name, arguments)
    }

    /// `text` is what people see of it.
    pub(crate) fn line(self, text: impl Into<String>, name: &str, arguments: &[&str]) -> Line {
        Line::new(self.call(name, arguments), text.into())
    }
}

/// Prints the latest logs of those of the systemd units that the host has, and of broken Pods.
pub(crate) fn diagnosis(units: &[&str]) -> Option<Program> {
    Some(call(include_str!("scripts/logs.sh"), "show_logs", units))
}
