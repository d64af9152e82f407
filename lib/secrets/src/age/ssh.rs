//! SSH private keys as age identities.

use openssl::bn::{BigNum, BigNumContext};
use openssl::pkey::{Id, PKey};
use openssl::rsa::Rsa;
use sha2::{Digest, Sha512};

use super::identity::{Identity, x25519_key};
use super::pem_body;

/// An Ed25519 or RSA key that has no passphrase.
pub(super) fn identity(pem: &str) -> Option<Identity> {
    if !pem.contains("BEGIN OPENSSH PRIVATE KEY") {
        // The empty passphrase keeps OpenSSL from prompting for one.
        let key = PKey::private_key_from_pem_passphrase(pem.as_bytes(), b"").ok()?;
        return (key.id() == Id::RSA).then_some(Identity::SshRsa(key));
    }
    let bytes = pem_body(pem)?;
    let mut file = Fields(bytes.strip_prefix(b"openssh-key-v1\0")?);
    let [cipher, _kdf, _kdf_options] = file.take()?;
    let [public, private] = file.skip_numbers(1)?.take().filter(|_| cipher == b"none")?;
    let mut private = Fields(private).skip_numbers(2)?;
    match private.take()? {
        [b"ssh-ed25519"] => {
            let [_, pair] = private.take()?;
            let scalar = Sha512::digest(pair.get(..32)?);
            Some(Identity::SshEd25519(x25519_key(&scalar[..32])?, public.to_vec()))
        }
        [b"ssh-rsa"] => rsa(private.take()?),
        _ => None,
    }
}

fn rsa(numbers: [&[u8]; 6]) -> Option<Identity> {
    let [n, e, d, inverse, p, q] = numbers.map(|bytes| BigNum::from_slice(bytes).ok());
    let (d, p, q) = (d?, p?, q?);
    let exponent = |prime: &BigNum| {
        let (mut order, mut rest) = (prime.as_ref().to_owned().ok()?, BigNum::new().ok()?);
        order.sub_word(1).ok()?;
        rest.nnmod(&d, &order, &mut *BigNumContext::new().ok()?).ok().map(|()| rest)
    };
    let (dp, dq) = (exponent(&p)?, exponent(&q)?);
    let key = Rsa::from_private_components(n?, e?, d, p, q, dp, dq, inverse?).ok()?;
    PKey::from_rsa(key).ok().map(Identity::SshRsa)
}

/// SSH's wire format: each field follows its length in four bytes.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take<const COUNT: usize>(&mut self) -> Option<[&'a [u8]; COUNT]> {
        let mut fields = [self.0; COUNT];
        for field in &mut fields {
            let (length, rest) = self.0.split_first_chunk()?;
            (*field, self.0) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        }
        Some(fields)
    }

    fn skip_numbers(self, count: usize) -> Option<Self> {
        self.0.get(count * 4..).map(Self)
    }
}
