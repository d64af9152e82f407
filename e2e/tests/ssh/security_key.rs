//! A key on a FIDO token. The agent here stands in for ssh-agent with such a token: it signs as
//! OpenSSH's PROTOCOL.u2f says, and the real sshd judges the signature.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use openssl::pkey::{PKey, Private};
use openssl::sha::sha256;
use openssl::sign::Signer;

use crate::operator::Operator;

const KIND: &[u8] = b"sk-ssh-ed25519@openssh.com";
const APPLICATION: &[u8] = b"ssh:";
/// The user was present, and this is the token's seventh signature.
const FLAGS_AND_COUNTER: &[u8] = &[1, 0, 0, 0, 7];

fn string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn read_string(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    source.read_exact(&mut length)?;
    let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
    source.read_exact(&mut bytes).map(|()| bytes)
}

fn serve(mut client: UnixStream, key: &PKey<Private>, public: &[u8]) -> io::Result<()> {
    loop {
        let request = read_string(&mut client)?;
        let response = if let [13, fields @ ..] = &request[..] {
            let fields = &mut &*fields;
            assert_eq!(read_string(fields)?, public);
            let data = sha256(&read_string(fields)?);
            let signed = [&sha256(APPLICATION), FLAGS_AND_COUNTER, &data].concat();
            let signature = Signer::new_without_digest(key)?.sign_oneshot_to_vec(&signed)?;
            let whole = [&string(KIND), &string(&signature), FLAGS_AND_COUNTER].concat();
            [vec![14], string(&whole)].concat()
        } else {
            [vec![12, 0, 0, 0, 1], string(public), string(b"token")].concat()
        };
        client.write_all(&string(&response))?;
    }
}

#[test]
fn a_security_key_opens_through_the_agent() {
    let mut operator = Operator::debian();
    let key = PKey::generate_ed25519().unwrap();
    let public = [KIND, &key.raw_public_key().unwrap(), APPLICATION].map(string).concat();
    let line = format!("sk-ssh-ed25519@openssh.com {}", openssl::base64::encode_block(&public));
    operator.hosts[0].write("/etc/ssh/authorized_keys", line);

    let socket = operator.caulk.home().join("agent");
    let listener = UnixListener::bind(&socket).unwrap();
    thread::spawn(move || {
        for client in listener.incoming() {
            _ = serve(client.unwrap(), &key, &public);
        }
    });
    operator.options.agent = Some(socket);
    operator.gets_root(&operator.bare(0));
}
