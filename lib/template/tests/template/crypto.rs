use caulk_template::Options;
use openssl::pkey::PKey;
use openssl::stack::Stack;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::{X509, X509StoreContext};

use crate::{attempt, failure, text};

/// Seeded, which also fixes how long the search for primes takes.
fn seeded(template: &str) -> String {
    let now = Some(jiff::Timestamp::UNIX_EPOCH);
    attempt(template, &Options { seed: Some([7; 32]), now, ..Options::default() }).unwrap()
}

#[test]
fn keys_are_sound_and_of_sprigs_sizes() {
    let key = |kind: &str| {
        let pem = seeded(&format!("{{{{ genPrivateKey `{kind}` }}}}"));
        PKey::private_key_from_pem(pem.as_bytes()).unwrap()
    };
    let rsa = key("rsa");
    assert!(rsa.bits() == 4096 && rsa.rsa().unwrap().check_key().unwrap());
    key("ecdsa").ec_key().unwrap().check_key().unwrap();

    let dsa = key("dsa");
    let digest = openssl::hash::MessageDigest::sha256();
    let signature =
        openssl::sign::Signer::new(digest, &dsa).unwrap().sign_oneshot_to_vec(b"a").unwrap();
    let mut verifier = openssl::sign::Verifier::new(digest, &dsa).unwrap();
    assert!(dsa.bits() == 2048 && verifier.verify_oneshot(&signature, b"a").unwrap());
    assert!(failure("{{ genPrivateKey `x` }}").contains("`x` is not a type of key"));
}

#[test]
fn a_signed_certificate_verifies_against_its_authority() {
    let template = r#"{{ $ca := genCA "ca" 2 }}{{ $ca.Cert }}
        {{- (genSignedCert "web" (list "192.0.2.1") (list "web.example") 1 $ca).Cert }}"#;
    let pem = seeded(template);
    assert_eq!(pem, seeded(template));
    let [authority, leaf] = X509::stack_from_pem(pem.as_bytes()).unwrap().try_into().unwrap();
    let verifies = |host: &str, time| {
        let mut wanted = openssl::x509::verify::X509VerifyParam::new().unwrap();
        wanted.set_time(time);
        wanted.set_host(host).unwrap();
        wanted.set_ip([192, 0, 2, 1].into()).unwrap();
        let mut store = X509StoreBuilder::new().unwrap();
        store.add_cert(authority.clone()).unwrap();
        store.set_param(&wanted).unwrap();
        let mut context = X509StoreContext::new().unwrap();
        let chain = Stack::new().unwrap();
        context.init(&store.build(), &leaf, &chain, |context| context.verify_cert()).unwrap()
    };
    assert!(verifies("web.example", 86_000));
    assert!(!verifies("web.example", 87_000));
    assert!(!verifies("other.example", 86_000));
}

#[test]
fn a_hashed_password_verifies() {
    let line = text("{{ htpasswd `ops` `secret` }}");
    assert!(bcrypt::verify("secret", line.strip_prefix("ops:").unwrap()).unwrap());
    assert!(failure("{{ htpasswd `a:b` `secret` }}").contains("cannot hold `:`"));
    assert!(failure("{{ bcrypt (repeat 73 `a`) }}").contains("72 bytes"));
}

#[test]
fn a_certificate_is_the_same_each_time_whatever_key_signs_it() {
    for kind in ["ecdsa", "dsa", "ed25519"] {
        let template = format!("{{{{ (genCAWithKey `ca` 1 (genPrivateKey `{kind}`)).Cert }}}}");
        let pem = seeded(&template);
        assert_eq!(pem, seeded(&template), "{kind}");
        let certificate = X509::from_pem(pem.as_bytes()).unwrap();
        assert!(certificate.verify(&certificate.public_key().unwrap()).unwrap(), "{kind}");
    }
}
