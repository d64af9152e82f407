//! Tests of the bundle format. `version-1.tar` was made by release 0.1.0, and must never be
//! regenerated.

mod parts;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_image::Digest;
use caulk_oci::Store;
use caulk_pack::bundle::{Bundle, Signer};

const GOLDEN: &[u8] = include_bytes!("version-1.tar");
const PUBLIC_KEY: &str = include_str!("version-1.pub");

fn verify(bytes: &[u8]) -> Result<(), Diagnostic> {
    Bundle::open(bytes, Limits::default())?.verify()
}

#[test]
fn the_first_format_is_still_read() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let bundle = Bundle::open(GOLDEN, Limits::default()).unwrap();
    bundle.require_signer(&Signer::from_pem(&Source::new("key", PUBLIC_KEY)).unwrap()).unwrap();
    assert_eq!((&*bundle.table.cluster, bundle.table.inputs.len()), ("edge", 1));

    let mut transaction = store.begin().unwrap();
    let unpacked = bundle.unpack(&mut transaction).unwrap();
    transaction.commit().unwrap();
    assert!(String::from_utf8(unpacked.clusterfile).unwrap().contains("shop:1"));
    let image = store.resolve(&"shop:1".parse().unwrap()).unwrap().unwrap();
    assert_eq!(store.blobs().container_images(&image).unwrap()[0].name, "registry.example/web:1");
}

#[test]
fn a_bundle_that_was_made_without_a_bill_of_materials_gets_one() {
    let folder = tempfile::tempdir().unwrap();
    let bundle = Bundle::open(GOLDEN, Limits::default()).unwrap();
    let bom = bundle.sbom(|| Store::open(folder.path())).unwrap();
    let names: Vec<_> =
        bom["components"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["caulk", "docker.io/library/shop", "registry.example/web"]);
    assert!(!folder.path().join("blobs").exists());
}

#[test]
fn every_flipped_byte_and_every_cut_is_refused() {
    verify(GOLDEN).unwrap();
    let mut bytes = GOLDEN.to_vec();
    for position in 0..bytes.len() {
        bytes[position] ^= 1 << (position % 8);
        assert!(verify(&bytes).is_err(), "byte {position}");
        bytes[position] = GOLDEN[position];
    }
    for length in (0..GOLDEN.len()).step_by(128) {
        assert!(verify(&GOLDEN[..length]).is_err(), "{length} bytes");
    }
}

/// The golden bundle with its table edited, and the table's checksum made to fit.
fn forged(original: &str, edited: &str) -> Vec<u8> {
    let replace = |bytes: &mut [u8], old: &str, new: &str| {
        let start = bytes.windows(old.len()).position(|it| it == old.as_bytes()).expect("the text");
        bytes[start..][..old.len()].copy_from_slice(new.as_bytes());
    };
    let table_digest = |bytes: &[u8]| {
        let table = bytes[512..].split(|&byte| byte == 0).next().expect("the table");
        Digest::of(table)
    };
    let mut bytes = GOLDEN.to_vec();
    replace(&mut bytes, original, edited);
    let digest = table_digest(&bytes);
    replace(&mut bytes, table_digest(GOLDEN).hex(), digest.hex());
    bytes
}

#[test]
fn an_edit_with_mended_checksums_breaks_the_signature() {
    let error = verify(&forged("shop:1", "shop:2")).unwrap_err();
    assert!(error.message.contains("signature does not match"), "{error}");
}

#[test]
fn a_later_format_is_refused_by_its_version() {
    let error = verify(&forged(r#""version": 1"#, r#""version": 2"#)).unwrap_err();
    assert!(error.message.contains("has version 2"), "{error}");
}
