//! SOPS files, `ref+` values, and the mask that keeps secrets out of logs.

use std::path::Path;

use bech32::{Bech32, Hrp};
use caulk_base::Source;
use caulk_secrets::{Mask, Secrets, Settings, has_reference};

use crate::low_limits;

/// The one encrypted value of each SOPS seed, and the value of the variable `PASSWORD`.
const SECRET: &str = "hush7hush8hush";
/// The seeds are encrypted to the age key that has these bytes.
const AGE_KEY: [u8; 32] = [7; 32];

pub fn check_sops(input: &[u8]) -> bool {
    let prefix = Hrp::parse("age-secret-key-").expect("a Bech32 prefix");
    let key = bech32::encode_upper::<Bech32>(prefix, &AGE_KEY).expect("a short key");
    let env = [("SOPS_AGE_KEY".to_owned(), key)].into();
    let secrets = Secrets::new(Settings { env, limits: low_limits(), ..Settings::default() });
    // A name with no ending leaves the format to be found from the text.
    let Ok(source) = Source::decode("input", input) else { return false };
    let Ok(plain) = secrets.decrypt_text(&source) else { return false };
    assert!(plain.contains(SECRET), "a file without its encrypted value passed the MAC");
    assert!(secrets.mask().finds(SECRET), "a decrypted value would be shown");
    true
}

pub fn check_reference(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let secrets = Secrets::new(Settings {
        env: [("PASSWORD".to_owned(), SECRET.to_owned())].into(),
        limits: low_limits(),
        // This refuses the back ends that read files, run programs or make connections.
        is_confined: true,
        ..Settings::default()
    });
    let result = secrets.resolve_text(text, Path::new("/"));
    if !has_reference(text) {
        assert_eq!(result.as_deref().ok(), Some(text));
    }
    if let Err(error) = &result {
        assert!(text.contains("hush") || !error.to_string().contains(SECRET), "{error}");
    }
    result.is_ok()
}

/// Says whether anything in the input was hidden.
pub fn check_mask(input: &[u8]) -> bool {
    let mask = Mask::default();
    mask.add(SECRET);
    let streamed = |piece_bytes: usize| {
        let mut stream = mask.stream();
        let mut shown = Vec::from_iter(input.chunks(piece_bytes).flat_map(|it| stream.push(it)));
        shown.extend(stream.finish());
        String::from_utf8_lossy(&shown).into_owned()
    };
    let text = String::from_utf8_lossy(input);
    let hidden = mask.hide(&text).into_owned();
    for shown in [&hidden, &streamed(1), &streamed(usize::MAX)] {
        assert!(!shown.contains(SECRET), "{shown}");
        assert_eq!(shown.matches('\n').count(), text.matches('\n').count());
    }
    hidden != text
}
