//! Which fields of a Spec may hold a secret.

/// How a field treats a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// The field cannot hold a secret, since it appears in messages and records.
    Shown,
    /// The field is a [`Secret`](crate::Secret), which is stored separately anyway.
    Credential,
    Env,
    Text,
    Content,
    /// The field is free-form YAML, such as kubeadm's documents.
    Tree,
}

impl Place {
    /// Classifies a field by its path of keys, which are joined by dots and omit list positions.
    pub(crate) fn of(keys: &str) -> Self {
        let in_spec = keys.strip_prefix("spec.").unwrap_or_default();
        match in_spec.strip_prefix("hosts.").unwrap_or(in_spec) {
            "ssh.passwd"
            | "ssh.pkData"
            | "ssh.pkPasswd"
            | "registry.localRegistry.password"
            | "registry.externalRegistry.password" => Self::Credential,
            "env" | "image.env" | "apps.env" | "apps.launch.shell.envs" => Self::Env,
            "ssh.user"
            | "registry.localRegistry.username"
            | "registry.externalRegistry.username"
            | "command"
            | "image.command"
            | "image.cmds"
            | "apps.launch.cmds"
            | "apps.launch.helm.values"
            | "apps.ready.cmds"
            | "apps.delete.cmds" => Self::Text,
            "apps.appFiles.values"
            | "apps.launch.helmfile.values"
            | "configs.data"
            | "files.data"
            | "plugins.data" => Self::Content,
            _ if ["Config.spec.data", "Plugin.spec.data"].contains(&keys) => Self::Content,
            _ if in_spec.starts_with("kubeadm.") => Self::Tree,
            _ => Self::Shown,
        }
    }
}
