//! Reaches an SSH server and checks its key, before any credential is shown to it.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use ssh2::{MethodType, Session};

use super::client::lock;
use super::connection::Connection;
use super::gate::Turn;
use super::known_hosts::KnownHosts;
use super::known_hosts_file::{CERTIFIED, Entry, HostKey, Marker};
use super::proxy::Proxy;
use super::route::Hop;
use super::tunnel;
use crate::error::{ErrorKind, HostError, Result};

/// A busy sshd closes some new connections at once (`MaxStartups`), so they are retried after these
/// pauses.
const PAUSES_MS: [u64; 3] = [100, 400, 1000];

/// A session in blocking mode that has finished its handshake and has not logged in.
pub(super) struct NewSession {
    pub(super) session: Session,
    pub(super) socket: Arc<OwnedFd>,
    pub(super) proxy: Option<Proxy>,
}

pub(super) fn dial(
    hop: &Hop,
    bastion: Option<&Arc<Connection>>,
    known_hosts: &Mutex<KnownHosts>,
    mut turn: Option<&mut Turn<'_>>,
) -> Result<NewSession> {
    let unreachable =
        |cause| HostError::new(ErrorKind::Unreachable, format!("cannot connect to {hop}: {cause}"));
    let entries = lock(known_hosts).entries(hop)?;
    let mut pauses = PAUSES_MS.into_iter();
    let opened = loop {
        let reached = match &hop.proxy_command {
            Some(command) => Proxy::start(command).map(|(proxy, socket)| (Some(proxy), socket)),
            None => open_socket(hop, bastion).map(|socket| (None, socket)),
        };
        let (proxy, socket) = reached.map_err(|error| {
            unreachable(error.to_string()).help(match bastion {
                None => "check the address and the SSH port, and that the host is up",
                Some(_) => "check that the bastion reaches the host, and allows TCP forwarding",
            })
        })?;
        let socket = Arc::new(socket);
        let error = match handshake(hop, &socket, &entries) {
            Ok(session) => break NewSession { session, socket, proxy },
            Err(error) => io::Error::from(error),
        };
        let was_dropped = error.kind() != io::ErrorKind::TimedOut;
        if was_dropped && turn.as_mut().is_some_and(|turn| turn.retry_with_fewer()) {
            continue;
        }
        match (pauses.next().filter(|_| was_dropped), proxy) {
            (Some(pause), _) => thread::sleep(Duration::from_millis(pause)),
            (None, Some(proxy)) => {
                let said = Some(proxy.complaint()).filter(|it| !it.is_empty());
                let cause = said.unwrap_or_else(|| error.to_string());
                return Err(unreachable(format!("its ProxyCommand led to no SSH server: {cause}"))
                    .help("check that `ssh` reaches the host"));
            }
            (None, None) => {
                return Err(unreachable(format!("the SSH handshake failed: {error}"))
                    .help("check that sshd listens on that port, and admits this machine"));
            }
        }
    };
    let (key, _) = opened.session.host_key().ok_or_else(|| unreachable("it has no key".into()))?;
    lock(known_hosts).check(hop, &entries, HostKey(key.to_vec()))?;
    Ok(opened)
}

fn open_socket(hop: &Hop, bastion: Option<&Arc<Connection>>) -> io::Result<OwnedFd> {
    if let Some(bastion) = bastion {
        return tunnel::socket_for(bastion.forward(&hop.host, hop.port)?);
    }
    let mut failure = io::Error::other("the name has no address");
    for address in (hop.host.as_str(), hop.port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, hop.connect_timeout) {
            // Without this, every small request waits some 40 ms for an acknowledgement.
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn handshake(
    hop: &Hop,
    socket: &Arc<OwnedFd>,
    entries: &[Entry],
) -> std::result::Result<Session, ssh2::Error> {
    let mut session = Session::new()?;
    session.set_timeout(hop.connect_timeout.as_millis().try_into().unwrap_or(u32::MAX));
    session.set_tcp_stream(Arc::clone(socket));

    // The recorded key type is preferred, since a key of another type would look like a changed
    // key.
    let mut algorithms = session.supported_algs(MethodType::HostKey)?;
    let has_authority = entries.iter().any(|entry| entry.marker == Marker::Authority);
    algorithms.retain(|algorithm| has_authority || !algorithm.ends_with(CERTIFIED));
    algorithms.sort_by_key(|&algorithm| {
        let plain = algorithm.trim_end_matches(CERTIFIED);
        let key_type = if plain.starts_with("rsa-sha2-") { "ssh-rsa" } else { plain };
        let known =
            entries.iter().any(|it| it.marker == Marker::Plain && it.key.algorithm() == key_type);
        (!known, plain == algorithm, key_type != "ssh-ed25519")
    });
    session.method_pref(MethodType::HostKey, &algorithms.join(","))?;

    // AES-GCM is preferred for uploads, since processors have instructions for it. See
    // bazel/cargo/libssh2.patch.
    let mut ciphers = session.supported_algs(MethodType::CryptCs)?;
    ciphers.sort_by_key(|cipher| !cipher.contains("-gcm@"));
    session.method_pref(MethodType::CryptCs, &ciphers.join(","))?;
    session.handshake()?;
    Ok(session)
}
