//! Combines a target with ssh's configuration into the chain of logins that lead to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caulk_base::Diagnostic;

use super::client::{SshOptions, SshTarget};
use super::config::HostConfig;
use super::config_file::{ConfigFiles, Line};
use super::connection::Keepalive;
use super::tokens::Tokens;

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const DEFAULT_KNOWN_HOSTS: [&str; 2] = ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"];
const GLOBAL_KNOWN_HOSTS: [&str; 2] = ["ssh_known_hosts", "ssh_known_hosts2"];
const MAX_JUMPS: usize = 8;

/// One SSH server, and how to treat it. Displays as `host:port`.
pub(super) struct Hop {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: String,
    /// The host's name in `known_hosts`.
    pub(super) known_as: String,
    /// The name that its certificate must have, which is without the port.
    pub(super) principal: String,
    pub(super) known_hosts: Vec<PathBuf>,
    pub(super) revoked_keys: Option<PathBuf>,
    pub(super) proxy_command: Option<String>,
    pub(super) certificate_files: Vec<PathBuf>,
    pub(super) accepts_new_key: bool,
    pub(super) identity_files: Vec<PathBuf>,
    pub(super) identities_only: bool,
    pub(super) agent: Option<PathBuf>,
    pub(super) connect_timeout: Duration,
    pub(super) keepalive: Keepalive,
}

impl fmt::Display for Hop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

pub(super) struct Route {
    /// The bastion nearest to this machine comes first.
    pub(super) bastions: Vec<Hop>,
    pub(super) host: Hop,
    pub(super) warnings: Vec<Diagnostic>,
}

/// A host as a Clusterfile or a ProxyJump names it.
pub(super) struct Named<'a> {
    pub(super) alias: &'a str,
    pub(super) user: Option<&'a str>,
    pub(super) port: Option<u16>,
}

pub(super) struct Router<'a> {
    pub(super) config: &'a ConfigFiles,
    pub(super) options: &'a SshOptions,
}

impl Router<'_> {
    pub(super) fn route(&self, target: &SshTarget) -> Result<Route, Diagnostic> {
        let named = Named { alias: &target.host, user: target.user.as_deref(), port: target.port };
        self.route_to(&named, target.proxy_jump.as_deref(), "root", 0)
    }

    fn route_to(
        &self,
        named: &Named<'_>,
        jumps: Option<&str>,
        default_user: &str,
        depth: usize,
    ) -> Result<Route, Diagnostic> {
        let mut config = HostConfig::of(self.config, named, default_user, self.options)?;
        let host = self.hop(named, &config)?;
        let line = config.first(&["ProxyJump", "ProxyCommand"]).filter(|_| jumps.is_none());
        let span = line.map(|line| &line.span);
        let warnings = std::mem::take(&mut config.warnings);
        let mut route = Route { bastions: Vec::new(), host, warnings };
        let jumps = jumps.or(line.map(Line::value)).unwrap_or("none").trim();
        if jumps.is_empty() || jumps.eq_ignore_ascii_case("none") {
            return Ok(route);
        }
        if let Some(line) = line.filter(|line| line.is("ProxyCommand")) {
            if config.is_yes("ProxyUseFdpass") {
                return Err(line
                    .error("caulk does not support ProxyUseFdpass")
                    .help("give a ProxyCommand that passes the data itself"));
            }
            let command = config.command(&line.text).map_err(|error| error.at(span))?;
            route.host.proxy_command = Some(command);
            return Ok(route);
        }
        if depth == MAX_JUMPS {
            return Err(Diagnostic::error(format!("more than {MAX_JUMPS} jumps lead to the host"))
                .at(span)
                .help("if a bastion is its own ProxyJump, give it `ProxyJump none`"));
        }
        // As in ssh, only the first bastion of a list is reached through its own ProxyJump.
        let (earlier, last) = jumps.rsplit_once(',').map_or((None, jumps), |(a, b)| (Some(a), b));
        let last = parse_jump(last.trim()).ok_or_else(|| {
            let help = "write it as [user@]host[:port], with commas between several";
            Diagnostic::error(format!("`{jumps}` is not a ProxyJump")).at(span).help(help)
        })?;
        let before = self.route_to(&last, earlier, &route.host.user, depth + 1)?;
        route.bastions = before.bastions;
        route.bastions.push(before.host);
        route.warnings.extend(before.warnings);
        Ok(route)
    }

    fn hop(&self, named: &Named<'_>, config: &HostConfig<'_>) -> Result<Hop, Diagnostic> {
        let host = config.host_name().trim_matches(['[', ']']).to_owned();
        let port = config.port()?;
        let key_alias = config.first(&["HostKeyAlias"]).map(Line::value);
        let principal = key_alias.unwrap_or(&host).to_lowercase();
        let known_as = match key_alias {
            None if port != 22 => format!("[{principal}]:{port}"),
            _ => principal.clone(),
        };
        // These characters would make a line of known_hosts match other hosts.
        let is_special = |c: char| c.is_whitespace() || c.is_control() || ",*?!#|@".contains(c);
        if let Some(name) =
            [&host, &known_as].iter().find(|it| it.is_empty() || it.contains(is_special))
        {
            return Err(Diagnostic::error(format!("`{name}` is not a host name or an address")));
        }
        let seconds = |keyword| config.seconds(keyword).map(|it| it.map(u64::from));
        let usual = Keepalive::default();
        let mut hop = Hop {
            user: config.user().to_owned(),
            host,
            port,
            known_as,
            principal,
            known_hosts: Vec::new(),
            revoked_keys: None,
            proxy_command: None,
            certificate_files: Vec::new(),
            accepts_new_key: !config.is_yes("StrictHostKeyChecking"),
            identity_files: self.in_home(&DEFAULT_KEYS),
            identities_only: config.is_yes("IdentitiesOnly"),
            agent: self.options.agent.clone(),
            connect_timeout: seconds("ConnectTimeout")?
                .map_or(self.options.connect_timeout, Duration::from_secs),
            keepalive: Keepalive {
                interval: seconds("ServerAliveInterval")?
                    .map_or(usual.interval, Duration::from_secs),
                // ssh takes zero to mean never giving up. caulk uses its default instead.
                misses: config
                    .number("ServerAliveCountMax")?
                    .filter(|&n| n > 0)
                    .unwrap_or(usual.misses),
            },
        };
        self.set_paths(&mut hop, named.alias, config)?;
        Ok(hop)
    }

    /// Sets what the file writes with tokens.
    fn set_paths(
        &self,
        hop: &mut Hop,
        alias: &str,
        config: &HostConfig<'_>,
    ) -> Result<(), Diagnostic> {
        let (host, user) = (hop.host.clone(), hop.user.clone());
        let tokens =
            Tokens { options: self.options, alias, host: &host, port: hop.port, user: &user };
        let paths = |line: &Line| -> Result<Vec<_>, Diagnostic> {
            let words = line.arguments.iter().filter(|word| *word != "none");
            words.map(|word| tokens.path(word).map_err(|it| it.at(&line.span))).collect()
        };
        let all = |keyword| config.all(keyword).map(paths).collect::<Result<Vec<_>, _>>();
        let first = |keyword| config.first(&[keyword]).map(paths).transpose();
        let identities = all("IdentityFile")?;
        if !identities.is_empty() {
            hop.identity_files = identities.concat();
        }
        hop.certificate_files = all("CertificateFile")?.concat();
        hop.revoked_keys = first("RevokedHostKeys")?.and_then(|mut paths| paths.pop());
        let own = first("UserKnownHostsFile")?;
        let global = first("GlobalKnownHostsFile")?.unwrap_or_else(|| {
            GLOBAL_KNOWN_HOSTS.map(|name| self.options.system.join(name)).into()
        });
        hop.known_hosts =
            [own.unwrap_or_else(|| self.in_home(&DEFAULT_KNOWN_HOSTS)), global].concat();
        let agent = config.first(&["IdentityAgent"]);
        if let Some(line) = agent.filter(|line| !line.value().contains("SSH_AUTH_SOCK")) {
            hop.agent = paths(line)?.pop();
        }
        Ok(())
    }

    fn in_home(&self, paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().flat_map(|path| self.options.expand_home(Path::new(path))).collect()
    }
}

fn parse_jump(text: &str) -> Option<Named<'_>> {
    let text = text.strip_prefix("ssh://").unwrap_or(text);
    let (user, address) = text.rsplit_once('@').map_or((None, text), |(a, b)| (Some(a), b));
    let (alias, port) = match address.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
            (host, Some(port.parse().ok()?))
        }
        _ => (address, None),
    };
    let alias = alias.trim_matches(['[', ']']);
    (!alias.is_empty() && user != Some("")).then_some(Named { alias, user, port })
}
