//! What the store promises to its callers, beyond what the commands reach.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use caulk_image::{Digest, Platform, Reference};
use caulk_oci::archive::{self, Contents};
use caulk_oci::{
    Compression, ContainerImage, Descriptor, ImageConfig, Index, Manifest, SignatureKind, Store,
    Transaction, media_type, tar_stream,
};
use tempfile::TempDir;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Stages an image whose gzip layer holds `content` as the file `f`.
fn image(transaction: &Transaction, platform: &str, content: &str) -> Outcome<Descriptor> {
    let mut tar = Vec::new();
    let mut gzip = Vec::new();
    let mut writer = tar_stream::Writer::new(&mut tar);
    writer.file("f", 0o644, content.len() as u64, content.as_bytes())?;
    writer.finish()?;
    Compression::Gzip.encode(&mut gzip, |output| output.write_all(&tar))?;
    let mut config =
        ImageConfig { platform: (&platform.parse::<Platform>()?).into(), ..ImageConfig::default() };
    config.rootfs.diff_ids.push(Digest::of(&tar));
    let layers = vec![transaction.put(media_type::LAYER_GZIP, &gzip[..])?];
    let manifest = Manifest::new(transaction.put_json(media_type::CONFIG, &config)?, layers);
    Ok(transaction.put_json(media_type::MANIFEST, &manifest)?)
}

fn commit(mut transaction: Transaction, digest: &Digest) -> Outcome<Reference> {
    let name = "app:1".parse()?;
    transaction.set_name(&name, digest);
    transaction.commit()?;
    Ok(name)
}

#[test]
fn container_images_travel_with_their_image_and_are_no_platform_of_it() -> Outcome {
    let home = TempDir::new()?;
    let far = TempDir::new()?;
    let store = Store::open(home.path())?;
    let site = Store::open(far.path())?;
    let transaction = store.begin()?;
    let digest = image(&transaction, "linux/arm64", "container")?.digest;
    let containers = [ContainerImage {
        name: "registry.example/web:1".to_owned(),
        digest,
        signatures: Vec::new(),
    }];
    let digest =
        transaction.attach(&image(&transaction, "linux/amd64", "app")?.digest, &containers)?;
    let name = commit(transaction, &digest)?;
    assert_eq!(store.prune(&BTreeSet::new(), || ())?.blobs, 0);

    let mut bytes = Vec::new();
    let contents = Contents::of(store.blobs(), &BTreeMap::from([(name, digest.clone())]))?;
    assert!(contents.require_whole_for_docker().is_err());
    contents.write(&mut bytes, Compression::Zstd, |_| ())?;
    let transaction = site.begin()?;
    assert_eq!(archive::stage(&transaction, &bytes[..])?[0].digest, digest);
    commit(transaction, &digest)?;
    assert_eq!(site.blobs().container_images(&digest)?, containers);
    assert_eq!(site.platforms(&digest)?, ["linux/amd64".parse()?]);

    std::fs::remove_file(far.path().join("blobs/sha256").join(containers[0].digest.hex()))?;
    assert!(!site.contains(&digest));
    Ok(())
}

#[test]
fn an_index_may_lack_some_platforms_but_not_all() -> Outcome {
    let home = TempDir::new()?;
    let store = Store::open(home.path())?;
    let absent = Descriptor::new(media_type::MANIFEST, Digest::of(b"absent"), 6);
    let transaction = store.begin()?;
    let hollow = transaction.put_json(media_type::INDEX, &Index::new(vec![absent.clone()]))?;
    assert!(commit(transaction, &hollow.digest).is_err());
    assert_eq!(store.names()?, []);

    let transaction = store.begin()?;
    let index = Index::new(vec![absent, image(&transaction, "linux/arm/v6", "app")?]);
    let digest = transaction.put_json(media_type::INDEX, &index)?.digest;
    commit(transaction, &digest)?;
    assert!(store.image(&digest, &Platform::from_uname("armv7l")).is_ok());
    assert!(store.image(&digest, &Platform::from_uname("aarch64")).is_err());
    Ok(())
}

#[test]
fn a_pinned_image_outlasts_its_name_and_an_open_tree_outlasts_its_image() -> Outcome {
    let home = TempDir::new()?;
    let store = Store::open(home.path())?;
    let transaction = store.begin()?;
    let digest = image(&transaction, "linux/amd64", "content")?.digest;
    let name = commit(transaction, &digest)?;
    let mut transaction = store.begin()?;
    transaction.remove_name(&name);
    transaction.commit()?;
    store.prune(&BTreeSet::from([digest.clone()]), || ())?;
    let tree = store.tree(&store.image(&digest, &"linux/amd64".parse()?)?)?;

    assert_eq!(store.prune(&BTreeSet::new(), || ())?.blobs, 3);
    let mut content = String::new();
    tree.open(&"f".parse()?)?.read_to_string(&mut content)?;
    assert_eq!(content, "content");
    Ok(())
}

#[test]
fn a_file_that_has_rotted_in_the_store_is_refused_each_time() -> Outcome {
    let home = TempDir::new()?;
    let store = Store::open(home.path())?;
    let transaction = store.begin()?;
    let digest = image(&transaction, "linux/amd64", "content")?.digest;
    commit(transaction, &digest)?;
    let image = store.image(&digest, &"linux/amd64".parse()?)?;
    let tree = store.tree(&image)?;

    let unpacked = format!("layers/v1/{}.tar", image.document.layers[0].digest.hex());
    let layer = home.path().join(unpacked);
    fs::set_permissions(&layer, Permissions::from_mode(0o600))?;
    fs::write(&layer, fs::read_to_string(&layer)?.replace("content", "contest"))?;
    for _ in 0..2 {
        let error = tree.open(&"f".parse()?).err().ok_or("it was opened")?;
        assert!(error.to_string().contains("damaged"), "{error}");
    }
    Ok(())
}

#[test]
fn a_stream_that_is_not_the_expected_blob_is_refused() -> Outcome {
    let home = TempDir::new()?;
    let transaction = Store::open(home.path())?.begin()?;
    let expected = Descriptor::new(media_type::LAYER, Digest::of(b"abc"), 3);
    for wrong in ["ab", "abd", "abcd"] {
        assert!(transaction.put_expected(&expected, wrong.as_bytes()).is_err(), "{wrong}");
    }
    assert_eq!(transaction.blobs().size(&expected.digest), None);
    transaction.put_expected(&expected, &b"abc"[..])?;
    assert_eq!(transaction.blobs().read(&expected.digest)?, b"abc");
    Ok(())
}

#[test]
fn only_a_whole_digest_with_a_known_ending_is_a_signatures_tag() {
    let subject = Digest::of(b"image");
    for kind in SignatureKind::ALL {
        assert_eq!(SignatureKind::of_tag(&kind.tag(&subject)), Some((kind, subject.clone())));
    }
    for ending in [".", ".sig.old", ".sig/../x", "0", "-arm64"] {
        assert_eq!(SignatureKind::of_tag(&format!("sha256-{}{ending}", subject.hex())), None);
    }
    assert_eq!(SignatureKind::of_tag("sha256-abc.sig"), None);
}
