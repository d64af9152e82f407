//! Logs in with a key that the agent holds.
//!
//! libssh2 asks for SHA-1 when the key is an RSA certificate, which sshd refuses, and it drops the
//! counter of a security key's signature. For those keys it talks to a relay that mends both.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::thread;

use ssh2::{Agent, ErrorCode, PublicKey, Session};

// These are from the agent's protocol.
const SIGN_REQUEST: u8 = 13;
const SIGN_RESPONSE: u8 = 14;
const SIGNATURE_FLAGS: [(&str, u32); 2] =
    [("rsa-sha2-256-cert-v01@openssh.com", 2), ("rsa-sha2-512-cert-v01@openssh.com", 4)];
const LARGEST_MESSAGE: usize = 256 * 1024;

/// This is libssh2's code for a fault in talking to the agent.
const AGENT_PROTOCOL: ErrorCode = ErrorCode::Session(-42);

pub(super) fn identities(socket: &Path) -> Result<Vec<PublicKey>, ssh2::Error> {
    let mut agent = connect(&Session::new()?, socket)?;
    agent.list_identities()?;
    agent.identities()
}

pub(super) fn log_in(
    session: &Session,
    user: &str,
    socket: &Path,
    identity: &PublicKey,
) -> Result<(), ssh2::Error> {
    let kind = split_string(identity.blob()).map(|(kind, _)| kind).unwrap_or_default();
    let mut agent = if kind.starts_with(b"ssh-rsa-cert") || kind.starts_with(b"sk-") {
        connect_by_relay(session, socket)
            .map_err(|_| ssh2::Error::new(AGENT_PROTOCOL, "the agent does not answer"))?
    } else {
        connect(session, socket)?
    };
    agent.list_identities()?;
    agent.userauth(user, identity)
}

fn connect(session: &Session, socket: &Path) -> Result<Agent, ssh2::Error> {
    let mut agent = session.agent()?;
    agent.set_identity_path(socket)?;
    agent.connect()?;
    Ok(agent)
}

/// The relay ends when libssh2 disconnects.
fn connect_by_relay(session: &Session, socket: &Path) -> io::Result<Agent> {
    let mut real = UnixStream::connect(socket)?;
    let folder =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    let path = folder.path().join("agent");
    let listener = UnixListener::bind(&path)?;
    let agent = connect(session, &path)?;
    let (mut client, _) = listener.accept()?;
    thread::Builder::new().name("agent".to_owned()).spawn(move || -> io::Result<()> {
        loop {
            let request = receive(&mut client)?;
            real.write_all(&string(&with_hash_flag(&request).unwrap_or(request)))?;
            let response = receive(&mut real)?;
            client.write_all(&string(&with_counter(&response).unwrap_or(response)))?;
        }
    })?;
    Ok(agent)
}

/// The data to sign names the algorithm that the server expects.
fn with_hash_flag(request: &[u8]) -> Option<Vec<u8>> {
    let (_key, rest) = split_string(request.strip_prefix(&[SIGN_REQUEST])?)?;
    let (data, flags) = split_string(rest)?;
    let names = |name: &str| data.windows(name.len()).any(|bytes| bytes == name.as_bytes());
    let (_, flag) = SIGNATURE_FLAGS.into_iter().find(|(name, _)| names(name))?;
    Some([&request[..request.len() - flags.len()], &flag.to_be_bytes()].concat())
}

/// libssh2 passes on only the string after a signature's name, so all the rest goes into that.
fn with_counter(response: &[u8]) -> Option<Vec<u8>> {
    let (signature, _) = split_string(response.strip_prefix(&[SIGN_RESPONSE])?)?;
    let (name, rest) = split_string(signature).filter(|(name, _)| name.starts_with(b"sk-"))?;
    Some([vec![SIGN_RESPONSE], string(&[string(name), string(rest)].concat())].concat())
}

fn receive(stream: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > LARGEST_MESSAGE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = vec![0; length];
    stream.read_exact(&mut message).map(|()| message)
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Splits off a string of SSH's wire format, which starts with its length.
pub(super) fn split_string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_be_bytes(*length) as usize)
}
