//! The registry's certificate authority, and the certificates that it gives to hosts.

use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_spec::KeyPair;
use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name};

/// A host's clock may be behind this machine's.
const BACKDATING_SECONDS: i64 = 24 * 60 * 60;
/// A century, since a lapse would strand an air-gapped site.
const LIFE_DAYS: u32 = 36_525;

pub(super) fn authority() -> Result<KeyPair, Diagnostic> {
    make_authority().map_err(|error| {
        Diagnostic::error(format!("cannot make the registry's certificate authority: {error}"))
    })
}

/// A server's certificate for host names and addresses.
pub(super) fn issue(authority: &KeyPair, names: &[String]) -> Result<KeyPair, Diagnostic> {
    make_server(authority, names).map_err(|error| {
        Diagnostic::error(format!("cannot make a certificate for {}: {error}", names.join(", ")))
            .help("check those names, and registryAuthority in the cluster's credentials.yaml")
    })
}

fn make_authority() -> Result<KeyPair, ErrorStack> {
    let name = common_name("caulk registry authority")?;
    let (mut draft, key) = draft(&name)?;
    draft.set_issuer_name(&name)?;
    draft.append_extension(BasicConstraints::new().critical().ca().pathlen(0).build()?)?;
    draft.append_extension(KeyUsage::new().critical().key_cert_sign().build()?)?;
    let identifier = SubjectKeyIdentifier::new().build(&draft.x509v3_context(None, None))?;
    draft.append_extension(identifier)?;
    finish(draft, &key, &key)
}

fn make_server(authority: &KeyPair, names: &[String]) -> Result<KeyPair, ErrorStack> {
    let issuer = X509::from_pem(authority.certificate.as_bytes())?;
    // The empty passphrase keeps OpenSSL from prompting for one.
    let signer = PKey::private_key_from_pem_passphrase(authority.key.as_bytes(), b"")?;
    let (mut draft, key) = draft(&common_name("caulk registry")?)?;
    draft.set_issuer_name(issuer.subject_name())?;
    draft.append_extension(BasicConstraints::new().critical().build()?)?;
    draft.append_extension(KeyUsage::new().critical().digital_signature().build()?)?;
    draft.append_extension(ExtendedKeyUsage::new().server_auth().build()?)?;
    let mut alternatives = SubjectAlternativeName::new();
    for name in names {
        match name.parse::<IpAddr>() {
            Ok(_) => alternatives.ip(name),
            Err(_) => alternatives.dns(name),
        };
    }
    let context = draft.x509v3_context(Some(&issuer), None);
    let identifier = AuthorityKeyIdentifier::new().keyid(false).build(&context)?;
    for extension in [alternatives.build(&context)?, identifier] {
        draft.append_extension(extension)?;
    }
    finish(draft, &key, &signer)
}

fn common_name(text: &str) -> Result<X509Name, ErrorStack> {
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, text)?;
    Ok(name.build())
}

fn draft(subject: &X509Name) -> Result<(X509Builder, PKey<Private>), ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let mut serial = BigNum::new()?;
    serial.rand(127, MsbOption::ONE, false)?;
    let start = Timestamp::now().as_second() - BACKDATING_SECONDS;
    let mut draft = X509::builder()?;
    draft.set_version(2)?;
    draft.set_serial_number(&*serial.to_asn1_integer()?)?;
    draft.set_subject_name(subject)?;
    draft.set_pubkey(&key)?;
    draft.set_not_before(&*Asn1Time::from_unix(start as _)?)?;
    draft.set_not_after(&*Asn1Time::days_from_now(LIFE_DAYS)?)?;
    Ok((draft, key))
}

fn finish(
    mut draft: X509Builder,
    key: &PKey<Private>,
    signer: &PKey<Private>,
) -> Result<KeyPair, ErrorStack> {
    draft.sign(signer, MessageDigest::sha256())?;
    let text = |pem: Vec<u8>| String::from_utf8_lossy(&pem).into_owned();
    Ok(KeyPair {
        certificate: text(draft.build().to_pem()?),
        key: text(key.private_key_to_pem_pkcs8()?),
    })
}

#[cfg(test)]
mod tests {
    use openssl::stack::Stack;
    use openssl::x509::store::X509StoreBuilder;
    use openssl::x509::verify::{X509VerifyFlags, X509VerifyParam};
    use openssl::x509::{X509PurposeId, X509StoreContext};

    use super::*;

    fn is_valid(server: &KeyPair, authority: &KeyPair, name: &str, hours_from_now: i64) -> bool {
        let read = |pair: &KeyPair| X509::from_pem(pair.certificate.as_bytes()).unwrap();
        let mut wanted = X509VerifyParam::new().unwrap();
        wanted.set_flags(X509VerifyFlags::X509_STRICT).unwrap();
        wanted.set_purpose(X509PurposeId::SSL_SERVER).unwrap();
        wanted.set_time(Timestamp::now().as_second() + hours_from_now * 3600);
        match name.parse() {
            Ok(address) => wanted.set_ip(address).unwrap(),
            Err(_) => wanted.set_host(name).unwrap(),
        }
        let mut trusted = X509StoreBuilder::new().unwrap();
        trusted.add_cert(read(authority)).unwrap();
        trusted.set_param(&wanted).unwrap();
        let mut context = X509StoreContext::new().unwrap();
        let chain = Stack::new().unwrap();
        context.init(&trusted.build(), &read(server), &chain, |it| it.verify_cert()).unwrap()
    }

    #[test]
    fn a_certificate_holds_for_its_names_from_yesterday_for_a_century() {
        let ours = authority().unwrap();
        let another = authority().unwrap();
        let names = ["hub.example", "192.0.2.2", "2001:db8::2"];
        let server = issue(&ours, &names.map(str::to_owned)).unwrap();
        for name in names {
            assert!(is_valid(&server, &ours, name, -23), "{name}");
            assert!(is_valid(&server, &ours, name, 99 * 366 * 24), "{name}");
        }
        assert!(!is_valid(&server, &ours, "other.example", 0));
        assert!(!is_valid(&server, &ours, "hub.example", -25));
        assert!(!is_valid(&server, &another, "hub.example", 0));
    }
}
