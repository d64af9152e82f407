//! Combines a target with `~/.ssh/config` into the chain of logins that lead to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caulk_base::Diagnostic;

use super::client::{SshOptions, SshTarget};
use super::config::HostConfig;
use super::config_file::Line;
use super::connection::Keepalive;

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const DEFAULT_KNOWN_HOSTS: [&str; 2] = ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"];
const MAX_JUMPS: usize = 8;

/// One SSH server, and how to treat it. Displays as `host:port`.
pub(super) struct Hop {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: String,
    /// The host's name in `known_hosts`.
    pub(super) known_as: String,
    pub(super) known_hosts: Vec<PathBuf>,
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
struct Named<'a> {
    alias: &'a str,
    user: Option<&'a str>,
    port: Option<u16>,
}

pub(super) struct Router<'a> {
    pub(super) config: &'a [Line],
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
        let config = HostConfig::of(self.config, named.alias);
        let host = self.hop(named, &config, default_user)?;
        let line = config.first(&["ProxyJump", "ProxyCommand"]).filter(|_| jumps.is_none());
        let span = line.map(|line| &line.span);
        let mut route = Route { bastions: Vec::new(), host, warnings: config.warnings };
        let jumps = jumps.or(line.map(Line::value)).unwrap_or("none").trim();
        if jumps.is_empty() || jumps.eq_ignore_ascii_case("none") {
            return Ok(route);
        }
        if let Some(line) = line.filter(|line| line.is("ProxyCommand")) {
            return Err(line
                .error(format!("caulk does not support ProxyCommand, set for {}", named.alias))
                .help("reach the host with ProxyJump"));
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

    fn hop(
        &self,
        named: &Named<'_>,
        config: &HostConfig<'_>,
        default_user: &str,
    ) -> Result<Hop, Diagnostic> {
        if let Some(line) = config.first(&["RevokedHostKeys"]).filter(|it| it.value() != "none") {
            return Err(line
                .error("caulk does not support RevokedHostKeys")
                .help("list those keys in known_hosts, marked @revoked"));
        }
        let value = |keyword| config.first(&[keyword]).map(Line::value);
        let host = config.host_name().trim_matches(['[', ']']).to_owned();
        let port = named.port.or(config.number("Port")?).unwrap_or(22);
        let known_as = match value("HostKeyAlias") {
            Some(alias) => alias.to_lowercase(),
            None if port == 22 => host.to_lowercase(),
            None => format!("[{}]:{port}", host.to_lowercase()),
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
            user: named.user.or(value("User")).unwrap_or(default_user).to_owned(),
            host,
            port,
            known_as,
            known_hosts: self.in_home(&DEFAULT_KNOWN_HOSTS),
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

    fn set_paths(
        &self,
        hop: &mut Hop,
        alias: &str,
        config: &HostConfig<'_>,
    ) -> Result<(), Diagnostic> {
        let paths = |hop: &Hop, line: &Line| -> Result<Vec<_>, _> {
            let words = line.arguments.iter().filter(|word| *word != "none");
            words
                .map(|word| self.expand(word, alias, hop).map_err(|it| it.at(&line.span)))
                .collect()
        };
        let identities = config.all("IdentityFile").map(|line| paths(hop, line));
        let identities = identities.collect::<Result<Vec<_>, _>>()?;
        if !identities.is_empty() {
            hop.identity_files = identities.concat();
        }
        if let Some(line) = config.first(&["UserKnownHostsFile"]) {
            hop.known_hosts = paths(hop, line)?;
        }
        let agent = config.first(&["IdentityAgent"]);
        if let Some(line) = agent.filter(|line| !line.value().contains("SSH_AUTH_SOCK")) {
            hop.agent = paths(hop, line)?.pop();
        }
        Ok(())
    }

    fn in_home(&self, paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().flat_map(|path| self.options.expand_home(Path::new(path))).collect()
    }

    fn expand(&self, path: &str, alias: &str, hop: &Hop) -> Result<PathBuf, Diagnostic> {
        let unsupported = |what: &str| {
            Diagnostic::error(format!("caulk does not support {what} in `{path}`"))
                .help("it knows ~, %d, %h, %n, %p, %r and %%")
        };
        let path = path.replace("${HOME}", "%d");
        if path.contains("${") {
            return Err(unsupported("an environment variable"));
        }
        let mut expanded = String::new();
        let mut characters = path.chars();
        while let Some(character) = characters.next() {
            match (character == '%').then(|| characters.next().unwrap_or(' ')) {
                None | Some('%') => expanded.push(character),
                Some('d') => {
                    expanded += &self.options.expand_home(Path::new("~"))?.to_string_lossy()
                }
                Some('h') => expanded += &hop.host,
                Some('n') => expanded += alias,
                Some('p') => expanded += &hop.port.to_string(),
                Some('r') => expanded += &hop.user,
                Some(token) => return Err(unsupported(&format!("%{token}"))),
            }
        }
        self.options.expand_home(Path::new(&expanded))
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
