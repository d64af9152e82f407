//! Hashing passwords, and deriving them by the Master Password algorithm.

use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::SLOW_WORK;
use crate::error::Result;
use crate::{Context, Functions, Int, TemplateError, Text};

const BCRYPT_COST: u32 = 10;
const LONGEST_FOR_BCRYPT: usize = 72;

const SCOPE: &[u8] = b"com.lyndir.masterpassword";

/// The shapes that a password of each strength can have. Each letter is a class of characters.
const SHAPES: [(&str, &str); 6] = [
    ("maximum", "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno"),
    (
        "long",
        "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno \
         CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno \
         CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno \
         CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno",
    ),
    ("medium", "CvcnoCvc CvcCvcno"),
    ("short", "Cvcn"),
    ("basic", "aaanaaan aannaaan aaannaaa"),
    ("pin", "nnnn"),
];

pub(super) fn register(functions: &mut Functions) {
    functions.add("bcrypt", hash);
    functions.add("htpasswd", |context: &mut Context<'_>, user: String, password: Text| {
        if user.contains(':') {
            return Err("a user's name cannot hold `:`".into());
        }
        hash(context, password).map(|hash| format!("{user}:{hash}"))
    });
    functions.add("derivePassword", derive);
}

fn hash(context: &mut Context<'_>, password: Text) -> Result<String> {
    if password.len() > LONGEST_FOR_BCRYPT {
        return Err(format!("bcrypt takes no more than {LONGEST_FOR_BCRYPT} bytes").into());
    }
    context.spend(SLOW_WORK)?;
    let hashed = bcrypt::hash_with_salt(password, BCRYPT_COST, context.random().array()?);
    Ok(hashed.map_err(|error| error.to_string())?.format_for_version(bcrypt::Version::TwoA))
}

fn derive(
    context: &mut Context<'_>,
    Int(counter): Int,
    strength: String,
    password: Text,
    user: Text,
    site: Text,
) -> Result<Vec<u8>> {
    context.spend(SLOW_WORK)?;
    let counter = u32::try_from(counter).map_err(|_| "the counter does not fit 32 bits")?;
    let (_, shapes) = SHAPES.iter().find(|(name, _)| *name == strength).ok_or_else(|| {
        TemplateError::new(format!("`{strength}` is not a type of password"))
            .help(caulk_base::did_you_mean(&strength, SHAPES.map(|(name, _)| name)))
    })?;
    let scoped = |name: &[u8]| [SCOPE, &(name.len() as u32).to_be_bytes(), name].concat();
    let mut key = [0; 64];
    openssl::pkcs5::scrypt(&password, &scoped(&user), 32_768, 8, 2, 64 << 20, &mut key)?;
    let key = PKey::hmac(&key)?;
    let message = [scoped(&site).as_slice(), &counter.to_be_bytes()].concat();
    let seed = Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(&message)?;

    let shape = pick(&shapes.split(' ').collect::<Vec<_>>(), seed[0]);
    Ok(shape.chars().zip(&seed[1..]).map(|(class, &byte)| pick(members(class), byte)).collect())
}

fn pick<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}

fn members(class: char) -> &'static [u8] {
    match class {
        'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        'c' => b"bcdfghjklmnpqrstvwxyz",
        'v' => b"aeiou",
        'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        'n' => b"0123456789",
        'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}
