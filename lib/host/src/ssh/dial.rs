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
use super::known_hosts::KnownHosts;
use super::known_hosts_file::{Entry, HostKey, Marker};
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
}

pub(super) fn dial(
    hop: &Hop,
    bastion: Option<&Arc<Connection>>,
    known_hosts: &Mutex<KnownHosts>,
) -> Result<NewSession> {
    let unreachable =
        |cause| HostError::new(ErrorKind::Unreachable, format!("cannot connect to {hop}: {cause}"));
    let entries = lock(known_hosts).entries(hop)?;
    let mut pauses = PAUSES_MS.into_iter();
    let opened = loop {
        let socket = open_socket(hop, bastion).map_err(|error| {
            unreachable(error.to_string()).help(match bastion {
                None => "check the address and the SSH port, and that the host is up",
                Some(_) => "check that the bastion reaches the host, and allows TCP forwarding",
            })
        })?;
        let error = match handshake(hop, Arc::new(socket), &entries) {
            Ok(opened) => break opened,
            Err(error) => io::Error::from(error),
        };
        match pauses.next().filter(|_| error.kind() != io::ErrorKind::TimedOut) {
            Some(pause) => thread::sleep(Duration::from_millis(pause)),
            None => {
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
    socket: Arc<OwnedFd>,
    entries: &[Entry],
) -> std::result::Result<NewSession, ssh2::Error> {
    let mut session = Session::new()?;
    session.set_timeout(hop.connect_timeout.as_millis().try_into().unwrap_or(u32::MAX));
    session.set_tcp_stream(Arc::clone(&socket));

    // The recorded key type is preferred, since a key of another type would look like a changed
    // key.
    let mut algorithms = session.supported_algs(MethodType::HostKey)?;
    algorithms.retain(|algorithm| !algorithm.contains("-cert-"));
    algorithms.sort_by_key(|&algorithm| {
        let key_type = if algorithm.starts_with("rsa-sha2-") { "ssh-rsa" } else { algorithm };
        let known =
            entries.iter().any(|it| it.marker == Marker::Plain && it.key.algorithm() == key_type);
        (!known, key_type != "ssh-ed25519")
    });
    session.method_pref(MethodType::HostKey, &algorithms.join(","))?;

    // AES-GCM is preferred for uploads, since processors have instructions for it. See
    // bazel/cargo/libssh2.patch.
    let mut ciphers = session.supported_algs(MethodType::CryptCs)?;
    ciphers.sort_by_key(|cipher| !cipher.contains("-gcm@"));
    session.method_pref(MethodType::CryptCs, &ciphers.join(","))?;
    session.handshake()?;
    Ok(NewSession { session, socket })
}
