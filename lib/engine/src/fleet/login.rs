//! From the record's logins to what SSH is given.

use std::path::PathBuf;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_host::{SshOptions, SshTarget};
use caulk_spec::record::HostState;
use caulk_spec::{Address, Credentials, Secret, Ssh, require_secret};

use crate::Context;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Returns `None` for this machine.
pub(crate) fn recorded_target(
    host: &HostState,
    credentials: &Credentials,
) -> Result<Option<SshTarget>, Diagnostic> {
    host.address.as_ref().map(|address| ssh_target(address, &host.login, credentials)).transpose()
}

pub(crate) fn ssh_options(
    context: &Context,
    known_hosts: PathBuf,
    record_new_keys: bool,
) -> SshOptions {
    let home = context.home.clone();
    let agent = context.agent.clone();
    let system = "/etc/ssh".into();
    SshOptions {
        home,
        system,
        agent,
        known_hosts,
        record_new_keys,
        connect_timeout: CONNECT_TIMEOUT,
    }
}

pub(crate) fn ssh_target(
    address: &Address,
    login: &Ssh,
    credentials: &Credentials,
) -> Result<SshTarget, Diagnostic> {
    let reveal = |secret: &Option<Secret>| {
        secret.as_ref().map(|secret| credentials.reveal(secret)).transpose()
    };
    login.user.as_deref().map(require_secret).transpose()?;
    Ok(SshTarget {
        host: address.name().to_owned(),
        port: login.port.map(u16::from),
        user: login.user.clone(),
        password: reveal(&login.passwd)?,
        key_file: login.pk.as_ref().map(PathBuf::from),
        key_data: reveal(&login.pk_data)?,
        key_passphrase: reveal(&login.pk_passwd)?,
        proxy_jump: login.proxy_jump.clone(),
    })
}
