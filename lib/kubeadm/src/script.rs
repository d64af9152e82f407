//! Puts together a program from the shell functions in `scripts/`.

use caulk_base::shell::{DISCARD, REPLACE};
use caulk_spec::{Program, quote};

use crate::NodePaths;

const COMMON: &str = include_str!("scripts/common.sh");
const CONTROL_PLANE: &str = include_str!("scripts/control_plane.sh");

pub(crate) const CERTIFICATES: &str = include_str!("scripts/certificates.sh");
pub(crate) const CLUSTER: &str = include_str!("scripts/cluster.sh");
pub(crate) const FIREWALL: &str = include_str!("scripts/firewall.sh");
pub(crate) const HOSTS_FILE: &str = include_str!("scripts/hosts_file.sh");
pub(crate) const ENCRYPTION: &str = include_str!("scripts/encryption.sh");
pub(crate) const FILES: &str = include_str!("scripts/files.sh");
pub(crate) const KUBEADM: &str = concat!(
    include_str!("scripts/node.sh"),
    include_str!("scripts/files.sh"),
    include_str!("scripts/encryption.sh"),
);
pub(crate) const LOGS: &str = include_str!("scripts/logs.sh");
pub(crate) const MAINTAIN: &str =
    concat!(include_str!("scripts/cluster.sh"), include_str!("scripts/maintain.sh"));
pub(crate) const SUPPORT: &str = include_str!("scripts/support.sh");
pub(crate) const PROBES: &str = include_str!("scripts/probes.sh");
pub(crate) const REACH: &str = include_str!("scripts/reach.sh");
pub(crate) const READDRESS: &str = concat!(
    include_str!("scripts/certificates.sh"),
    include_str!("scripts/redirects.sh"),
    include_str!("scripts/readdress.sh"),
);
pub(crate) const REBUILD: &str = concat!(
    include_str!("scripts/node.sh"),
    include_str!("scripts/files.sh"),
    include_str!("scripts/encryption.sh"),
    include_str!("scripts/restore.sh"),
    include_str!("scripts/rebuild.sh"),
);
pub(crate) const RESET: &str =
    concat!(include_str!("scripts/node.sh"), include_str!("scripts/reset.sh"));
pub(crate) const RESTORE: &str = include_str!("scripts/restore.sh");
pub(crate) const SERVICES: &str = include_str!("scripts/services.sh");
pub(crate) const SNAPSHOTS: &str = concat!(
    include_str!("scripts/cluster.sh"),
    include_str!("scripts/services.sh"),
    include_str!("scripts/snapshots.sh"),
);
pub(crate) const SURVEY: &str = include_str!("scripts/survey.sh");
pub(crate) const TAGS: &str = include_str!("scripts/tags.sh");
pub(crate) const VIP: &str =
    concat!(include_str!("scripts/services.sh"), include_str!("scripts/vip.sh"));
pub(crate) const VOLUMES: &str =
    concat!(include_str!("scripts/cluster.sh"), include_str!("scripts/volumes.sh"));

/// Calls of shell functions, which run in order until one fails.
pub(crate) struct Script {
    functions: &'static str,
    calls: Vec<(&'static str, Vec<String>)>,
}

impl Script {
    /// Those of `common.sh`, `control_plane.sh` and `hosts_file.sh` are always in scope.
    pub(crate) fn with(functions: &'static str) -> Self {
        Self { functions, calls: Vec::new() }
    }

    pub(crate) fn call(self, name: &'static str) -> Self {
        self.call_with(name, [""; 0])
    }

    pub(crate) fn call_if(self, condition: bool, name: &'static str) -> Self {
        if condition { self.call(name) } else { self }
    }

    pub(crate) fn call_with(
        mut self,
        name: &'static str,
        arguments: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        self.calls.push((name, arguments.into_iter().map(|it| it.to_string()).collect()));
        self
    }

    pub(crate) fn program(&self, paths: &NodePaths) -> Program {
        Program::Shell(self.text(paths))
    }

    pub(crate) fn text(&self, paths: &NodePaths) -> String {
        let mut text = self.definitions();
        text += &format!("\nCAULK_STATE={}", quote(&paths.state_dir));
        text += &format!("\nCAULK_PKI={}", quote(&paths.certificates_dir));
        for (name, arguments) in &self.calls {
            let words: Vec<_> = arguments.iter().map(|argument| quote(argument)).collect();
            text += &format!("\n{name} {}", words.join(" "));
        }
        text
    }

    fn definitions(&self) -> String {
        [COMMON, DISCARD, REPLACE, HOSTS_FILE, CONTROL_PLANE, self.functions].concat()
    }

    /// The called functions that no script in scope defines.
    #[cfg(test)]
    pub(crate) fn undefined(&self) -> Vec<&'static str> {
        let definitions = self.definitions();
        let names = self.calls.iter().map(|(name, _)| *name);
        names.filter(|name| !definitions.contains(&format!("\n{name}() "))).collect()
    }
}
