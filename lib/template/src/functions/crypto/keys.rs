//! Private keys. OpenSSL's generators cannot be seeded, so only its arithmetic is used.

use openssl::bn::{BigNum, BigNumContext};
use openssl::dsa::Dsa;
use openssl::ec::{EcGroup, EcKey, EcPoint};
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Private};
use openssl::rsa::Rsa;

use super::SLOW_WORK;
use crate::error::Result;
use crate::functions::Random;
use crate::{Context, Functions, TemplateError};

pub(super) type Key = PKey<Private>;

const RSA_EXPONENT: u32 = 65_537;
const PRIMALITY_ROUNDS: i32 = 64;

pub(super) fn register(functions: &mut Functions) {
    functions.add("genPrivateKey", |context: &mut Context<'_>, kind: String| {
        context.spend(SLOW_WORK)?;
        let random = context.random();
        to_pem(&match kind.as_str() {
            "" | "rsa" => rsa(random, 4096)?,
            "dsa" => dsa(random)?,
            "ecdsa" => ecdsa(random)?,
            "ed25519" => PKey::private_key_from_raw_bytes(&random.array::<32>()?, Id::ED25519)?,
            _ => {
                return Err(TemplateError::new(format!("`{kind}` is not a type of key"))
                    .help("choose from: rsa, dsa, ecdsa, ed25519"));
            }
        })
    });
}

/// In the format of its own type where there is one, as Sprig writes it.
pub(super) fn to_pem(key: &Key) -> Result<Vec<u8>> {
    Ok(match key.id() {
        Id::RSA => key.rsa()?.private_key_to_pem(),
        Id::DSA => key.dsa()?.private_key_to_pem(),
        Id::EC => key.ec_key()?.private_key_to_pem(),
        _ => key.private_key_to_pem_pkcs8(),
    }?)
}

pub(super) fn from_pem(pem: &[u8]) -> Result<Key> {
    // Given no passphrase at all, OpenSSL would ask for one at the terminal.
    PKey::private_key_from_pem_passphrase(pem, b"")
        .map_err(|_| "the key is not an unencrypted private key in PEM".into())
}

/// An odd number whose top two bits are set, so that a product of two has all of its bits.
fn candidate(random: &mut Random, bits: usize) -> Result<BigNum> {
    let mut bytes = vec![0; bits / 8];
    random.fill(&mut bytes)?;
    bytes[0] |= 0xc0;
    bytes[bits / 8 - 1] |= 1;
    Ok(BigNum::from_slice(&bytes)?)
}

fn first_prime(mut draw: impl FnMut() -> Result<BigNum>) -> Result<BigNum> {
    let mut scratch = BigNumContext::new()?;
    loop {
        let number = draw()?;
        // RSA needs its exponent to be prime to p - 1.
        if number.mod_word(RSA_EXPONENT)? != 1
            && number.is_prime_fasttest(PRIMALITY_ROUNDS, &mut scratch, true)?
        {
            return Ok(number);
        }
    }
}

/// A number from 1 to `end - 1`, drawn from so many more bits that it has no measurable bias.
fn secret_below(random: &mut Random, end: &BigNum) -> Result<BigNum> {
    let one = BigNum::from_u32(1)?;
    Ok(&(&BigNum::from_slice(&random.array::<64>()?)? % &(end - &one)) + &one)
}

fn inverse(number: &BigNum, modulus: &BigNum) -> Result<BigNum> {
    let mut result = BigNum::new()?;
    let mut scratch = BigNumContext::new()?;
    result.mod_inverse(number, modulus, &mut scratch)?;
    Ok(result)
}

fn power(base: &BigNum, exponent: &BigNum, modulus: &BigNum) -> Result<BigNum> {
    let mut result = BigNum::new()?;
    let mut scratch = BigNumContext::new()?;
    result.mod_exp(base, exponent, modulus, &mut scratch)?;
    Ok(result)
}

pub(super) fn rsa(random: &mut Random, bits: usize) -> Result<Key> {
    let p = first_prime(|| candidate(random, bits / 2))?;
    let q = first_prime(|| candidate(random, bits / 2))?;
    let one = BigNum::from_u32(1)?;
    let e = BigNum::from_u32(RSA_EXPONENT)?;
    let p_less_one = &p - &one;
    let q_less_one = &q - &one;
    let d = inverse(&e, &(&p_less_one * &q_less_one))?;
    let n = &p * &q;
    let d_p = &d % &p_less_one;
    let d_q = &d % &q_less_one;
    let q_inverse = inverse(&q, &p)?;
    Ok(PKey::from_rsa(Rsa::from_private_components(n, e, d, p, q, d_p, d_q, q_inverse)?)?)
}

fn dsa(random: &mut Random) -> Result<Key> {
    let one = BigNum::from_u32(1)?;
    let two = BigNum::from_u32(2)?;
    let q = first_prime(|| candidate(random, 256))?;
    let p = first_prime(|| {
        let near = candidate(random, 2048)?;
        Ok(&(&near - &(&near % &(&q * &two))) + &one)
    })?;
    let g = power(&two, &(&(&p - &one) / &q), &p)?;
    let x = secret_below(random, &q)?;
    let y = power(&g, &x, &p)?;
    Ok(PKey::from_dsa(Dsa::from_private_components(p, q, g, x, y)?)?)
}

fn ecdsa(random: &mut Random) -> Result<Key> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let mut order = BigNum::new()?;
    let mut scratch = BigNumContext::new()?;
    curve.order(&mut order, &mut scratch)?;
    let secret = secret_below(random, &order)?;
    let mut public = EcPoint::new(&curve)?;
    public.mul_generator2(&curve, &secret, &mut scratch)?;
    Ok(PKey::from_ec_key(EcKey::from_private_components(&curve, &secret, &public)?)?)
}
