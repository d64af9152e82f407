//! Compressed layers are looked into on arrival if they are small, and otherwise before any use.

use std::fs;

use caulk_e2e::{Caulk, Registry};
use caulk_image::{Digest, Platform};
use caulk_oci::media_type;
use serde_json::{Value, json};

use crate::operator::Operator;

const SMALL_BYTES: usize = 1000;
/// More than `load` and `pull` decompress.
const LARGE_BYTES: usize = 17 << 20;

#[derive(Clone, Copy)]
enum Fault {
    PathOutside,
    OtherDiffId,
    BrokenGzip,
}

const FAULTS: [(Fault, &str); 3] = [
    (Fault::PathOutside, "leads outside"),
    (Fault::OtherDiffId, "do not match its digest"),
    (Fault::BrokenGzip, "checksum"),
];

/// Writes an image of one gzip layer to `app.tar`, and to the registry as `app:1`. Every blob matches
/// its digest. Its command makes the file `ran` in the home folder.
fn publish(caulk: &Caulk, hub: &Registry, size: usize, fault: Option<Fault>) {
    let path = if matches!(fault, Some(Fault::PathOutside)) { "../escaped" } else { "data" };
    let diff_id = caulk
        .shell(&format!(
            "rm -rf layout; head -c {size} /dev/urandom >data
             tar -cPf layer --transform s,data,{path}, data
             sha256sum <layer | cut -c-64; gzip -1f layer"
        ))
        .succeeds();
    let mut diff_id = Digest::from_hex(diff_id.stdout.trim()).expect("a digest");
    let mut layer = fs::read(caulk.home().join("layer.gz")).expect("the layer");
    match fault {
        Some(Fault::OtherDiffId) => diff_id = Digest::of(b"other"),
        Some(Fault::BrokenGzip) => *layer.iter_mut().nth_back(7).expect("its checksum") ^= 1,
        _ => {}
    }
    let blob = |media_type: &str, bytes: &[u8]| {
        let digest = Digest::of(bytes);
        caulk.write(&format!("layout/blobs/sha256/{}", digest.hex()), bytes);
        json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
    };
    let document = |media_type, fields: Value| blob(media_type, fields.to_string().as_bytes());
    let config = json!({
        "os": "linux", "architecture": Platform::native().architecture(),
        "config": {"Cmd": [format!("touch {}/ran", caulk.home().display())]},
        "rootfs": {"type": "layers", "diff_ids": [diff_id]},
    });
    let manifest = json!({
        "schemaVersion": 2, "mediaType": media_type::MANIFEST,
        "config": document(media_type::CONFIG, config),
        "layers": [blob(media_type::LAYER_GZIP, &layer)],
    });
    let index =
        json!({"schemaVersion": 2, "manifests": [document(media_type::MANIFEST, manifest)]});
    caulk.write("layout/index.json", index.to_string());
    caulk.write("layout/oci-layout", r#"{"imageLayoutVersion": "1.0.0"}"#);
    caulk
        .shell(&format!(
            "tar -C layout -cf app.tar .
             skopeo copy --preserve-digests --dest-tls-verify=false oci:layout docker://{hub}/app:1"
        ))
        .succeeds();
}

#[test]
fn a_small_faulty_layer_is_refused_on_arrival() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    for (fault, message) in FAULTS {
        publish(&caulk, &hub, SMALL_BYTES, Some(fault));
        caulk.run("load -i app.tar").fails().says(message);
        caulk.run(&format!("pull {hub}/app:1")).fails().says(message);
        assert_eq!(caulk.shell("find ../caulk -type f -size +0").succeeds().stdout, "");
    }
}

#[test]
fn a_large_faulty_layer_is_refused_before_it_is_run_built_on_or_bundled() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    let head = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}";
    caulk.write("site/Clusterfile", format!("{head}\nspec: {{image: [app:1]}}"));
    caulk.write("next/Kubefile", "FROM app:1");
    for (fault, message) in FAULTS {
        publish(&caulk, &hub, LARGE_BYTES, Some(fault));
        caulk.run("load -i app.tar -t app:1").succeeds();
        for command in [
            "run app:1",
            "inspect --files app:1",
            "build -t next:1 next",
            "bundle create -f site/Clusterfile -o site.tar",
        ] {
            caulk.run(command).fails().says(message);
        }
        for made in ["ran", "escaped", "site.tar"] {
            assert!(!caulk.home().join(made).exists(), "{made}");
        }
        Caulk::new().run(&format!("run --yes {hub}/app:1")).fails().says(message);
    }
}

#[test]
fn a_large_layer_is_pulled_and_runs() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    publish(&caulk, &hub, LARGE_BYTES, None);
    let name = format!("{hub}/app:1");
    assert_eq!(caulk.line(&format!("pull {name}")), caulk.digest_in_registry(&name));
    caulk.run(&format!("run {name}")).succeeds();
    assert!(caulk.home().join("ran").exists());
}
