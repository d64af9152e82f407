//! Makes an age message that the holder of any of several keys can decrypt.
#![expect(deprecated, reason = "`age-keygen` makes X25519 keys, and SOPS files name them")]

use std::error::Error;
use std::io::{self, Read, Write};

use age::armor::{ArmoredWriter, Format};
use age::{Encryptor, Recipient, x25519};
use caulk_base::Diagnostic;

/// Encrypts `plain` to public keys of the form `age1…`, and returns it in age's ASCII armor.
pub fn encrypt(plain: &[u8], recipients: &[String]) -> Result<String, Diagnostic> {
    armored_message(plain, &Recipients::parse(recipients)?)
        .map_err(|error| Diagnostic::error(format!("cannot encrypt with age: {error}")))
}

/// Public keys of the form `age1…`.
pub struct Recipients(Vec<x25519::Recipient>);

impl Recipients {
    pub fn parse(texts: &[String]) -> Result<Self, Diagnostic> {
        texts.iter().map(|text| public_key(text)).collect::<Result<_, _>>().map(Self)
    }

    /// Writes an age file as `age --encrypt` does, and gives `output` back.
    pub fn encrypt<W: Write>(&self, mut plain: impl Read, output: W) -> io::Result<W> {
        let keys = self.0.iter().map(|key| key as &dyn Recipient);
        let encryptor = Encryptor::with_recipients(keys).map_err(io::Error::other)?;
        let mut writer = encryptor.wrap_output(output)?;
        io::copy(&mut plain, &mut writer)?;
        writer.finish()
    }
}

fn public_key(text: &str) -> Result<x25519::Recipient, Diagnostic> {
    let key = text.to_ascii_lowercase().parse().ok().filter(|_| !has_low_order(text));
    key.ok_or_else(|| {
        // Only the start is shown, since it may be a private key that was given by mistake.
        let start: String = text.chars().take(12).collect();
        Diagnostic::error(format!("`{start}…` is no age public key"))
            .help("give one of the form age1…, as `age-keygen -y` prints it")
    })
}

/// No private key belongs to such a point, all zeros for example, and `age` panics when given one.
fn has_low_order(public_key: &str) -> bool {
    let decoded = bech32::decode(&public_key.to_ascii_lowercase()).ok();
    let point = decoded.and_then(|(_, bytes)| bytes.try_into().ok());
    point.is_some_and(|point| x25519_dalek::x25519([1; 32], point) == [0; 32])
}

fn armored_message(plain: &[u8], recipients: &Recipients) -> Result<String, Box<dyn Error>> {
    let armor = ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?;
    Ok(String::from_utf8(recipients.encrypt(plain, armor)?.finish()?)?)
}

#[cfg(test)]
mod tests {
    use age::secrecy::ExposeSecret;

    use super::*;
    use crate::{Secrets, Settings};

    fn holder_of(key: &x25519::Identity) -> Secrets {
        let env = [("SOPS_AGE_KEY".to_owned(), key.to_string().expose_secret().to_owned())];
        Secrets::new(Settings { env: env.into(), ..Settings::default() })
    }

    #[test]
    fn each_recipient_decrypts_and_nobody_else_does() {
        let [first, second, stranger] = [(); 3].map(|()| x25519::Identity::generate());
        let recipients = [&first, &second].map(|key| key.to_public().to_string());
        let armor = encrypt(b"hush", &recipients).unwrap();

        assert_eq!(holder_of(&first).decrypt_age(&armor).unwrap(), b"hush");
        assert_eq!(holder_of(&second).decrypt_age(&armor).unwrap(), b"hush");
        assert!(holder_of(&stranger).decrypt_age(&armor).is_err());
    }

    #[test]
    fn what_is_no_public_key_is_refused_and_not_shown() {
        let private = x25519::Identity::generate().to_string().expose_secret().to_owned();
        let prefix = bech32::Hrp::parse("age").unwrap();
        let zeros = bech32::encode::<bech32::Bech32>(prefix, &[0; 32]).unwrap();
        for text in [private, zeros] {
            let message = encrypt(b"hush", std::slice::from_ref(&text)).unwrap_err().message;
            assert!(message.contains("is no age public key") && !message.contains(&text));
        }
    }
}
