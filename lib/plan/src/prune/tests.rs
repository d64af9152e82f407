use caulk_image::Digest;
use caulk_kubeadm::probe::{RegistryContents, StoredBlob};
use serde_json::{Value, json};

use super::{Garbage, ImageUses};

/// A registry's folder, as its host lists it.
#[derive(Default)]
struct Registry(RegistryContents);

impl Registry {
    fn blob(&mut self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        let blob = StoredBlob { size: bytes.len() as u64, content: bytes.to_vec() };
        self.0.blobs.insert(blob_path(&digest), blob);
        digest
    }

    fn link(&mut self, repository: &str, folder: &str, target: &Digest) {
        self.0.links.insert(format!("repositories/{repository}/{folder}"), target.to_string());
    }

    /// A name with no tag gets only a revision.
    fn manifest(&mut self, name: &str, document: &Value) -> Digest {
        let digest = self.blob(document.to_string().as_bytes());
        let (repository, tag) = name.split_once(':').unwrap_or((name, ""));
        self.link(repository, &format!("_manifests/revisions/sha256/{}", digest.hex()), &digest);
        if !tag.is_empty() {
            self.link(repository, &format!("_manifests/tags/{tag}/current"), &digest);
        }
        digest
    }

    fn image(&mut self, name: &str, layers: &[&str]) -> Digest {
        let config = self.blob(format!("the configuration of {name} {layers:?}").as_bytes());
        let layers = layers.iter().map(|layer| json!({"digest": self.blob(layer.as_bytes())}));
        let layers: Vec<Value> = layers.collect();
        self.manifest(name, &json!({"config": {"digest": config}, "layers": layers}))
    }

    fn garbage(&self, text: &str) -> Garbage {
        Garbage::find(&self.0, &uses(text)).unwrap()
    }

    fn unused(&self, text: &str) -> Vec<String> {
        self.garbage(text).images.into_iter().collect()
    }

    fn loses(&self, text: &str, layer: &str) -> bool {
        let path = blob_path(&Digest::of(layer.as_bytes()));
        self.garbage(text).paths.iter().any(|it| it.as_str().ends_with(&path))
    }
}

fn blob_path(digest: &Digest) -> String {
    format!("blobs/sha256/{}/{}", &digest.hex()[..2], digest.hex())
}

fn uses(text: &str) -> ImageUses {
    let mut uses = ImageUses::default();
    uses.add_text(text);
    uses
}

#[test]
fn an_image_stays_however_it_is_named() {
    let mut registry = Registry::default();
    let digest = registry.image("a.example/shop/web:1.4", &["web"]);
    for text in [
        r#"{"image": "a.example/shop/web:1.4"}"#,
        r#"{"image": "registry.cluster.local:5000/a.example/shop/web:1.4"}"#,
        r#"{"image": "192.0.2.1:5000/shop/web:1.4"}"#,
        r#"{"args": ["--helper=shop/web:1.4"]}"#,
        r#"{"script": "run \\\nweb:1.4"}"#,
        r#"{"script": "run ${IMAGE:-web:1.4}"}"#,
        r#"{"spec": {"image": {"repository": "a.example/shop/web", "tag": "1.4"}}}"#,
        r#"sandbox_image = 'a.example/shop/web:1.4'"#,
        &format!(r#"{{"imageID": "docker-pullable://a.example/shop/web@{digest}"}}"#),
        &format!(r#"{{"image": "a.example/shop/web:2@{digest}"}}"#),
    ] {
        assert_eq!(registry.garbage(text).paths, [], "{text}");
    }
    for text in ["a.example/shop/web:1.40", "a.example/shop/cobweb:1.4", "web 1.4", ""] {
        assert_eq!(registry.unused(text), ["a.example/shop/web:1.4"], "{text}");
    }
}

#[test]
fn a_name_with_no_tag_means_latest_and_every_sandbox_stays() {
    let mut registry = Registry::default();
    for name in ["docker.io/library/busybox:latest", "library/busybox:1", "k8s.io/pause:3.9"] {
        registry.image(name, &[name]);
    }
    assert_eq!(registry.unused(r#""image": "busybox""#), ["library/busybox:1"]);
}

#[test]
fn a_layer_goes_only_with_the_last_image_that_has_it_and_after_its_tag() {
    let mut registry = Registry::default();
    registry.image("web:1", &["base", "old"]);
    registry.image("db:2", &["base", "new"]);
    registry.blob(b"left by a copy that was cut off");
    for (layer, is_lost) in [("base", false), ("new", false), ("old", true)] {
        assert_eq!(registry.loses("db:2", layer), is_lost, "{layer}");
    }
    assert!(registry.loses("db:2", "left by a copy that was cut off"));
    let paths = registry.garbage("db:2").paths;
    assert_eq!(paths[0].as_str(), "docker/registry/v2/repositories/web/_manifests/tags/1");
    assert!(paths[2..].iter().all(|path| path.as_str().contains("/blobs/")), "{paths:?}");
}

#[test]
fn the_earlier_image_of_a_rebuilt_tag_stays_while_a_pod_runs_it() {
    let mut registry = Registry::default();
    let earlier = registry.image("web:1", &["first"]);
    registry.image("web:1", &["second"]);
    assert_eq!(registry.unused(&format!("web:1 web@{earlier}")), [""; 0]);
    assert_eq!(registry.unused("web:1"), [format!("web@{earlier}")]);
    assert!(registry.loses("web:1", "first") && !registry.loses("web:1", "second"));
}

#[test]
fn platforms_and_signatures_stay_and_go_with_their_image() {
    let mut registry = Registry::default();
    let platform = registry.image("web", &["amd64"]);
    let absent = Digest::of(b"a platform that was not carried");
    let entries = json!({"manifests": [{"digest": platform}, {"digest": absent}]});
    let index = registry.manifest("web:1", &entries);
    registry.image(&format!("web:sha256-{}.sig", index.hex()), &["signature"]);
    registry.image(&format!("web:sha256-{}.att", platform.hex()), &["attestation"]);
    let layers = [json!({"digest": registry.blob(b"sbom")})];
    let sbom = registry.manifest("web", &json!({"layers": layers, "subject": {"digest": index}}));
    registry.image(&format!("web:sha256-{}.sig", sbom.hex()), &["signature of the sbom"]);

    assert_eq!(registry.garbage("web:1").paths, []);
    for layer in ["amd64", "signature", "attestation", "sbom", "signature of the sbom"] {
        assert!(registry.loses("", layer), "{layer}");
    }
}

#[test]
fn nothing_goes_while_the_manifest_of_a_used_image_is_damaged() {
    let mut registry = Registry::default();
    let digest = registry.image("web:1", &["web"]);
    registry.0.blobs.get_mut(&blob_path(&digest)).unwrap().content = b"{}".to_vec();
    let refusal = Garbage::find(&registry.0, &uses("web:1")).unwrap_err();
    assert!(refusal.message.contains("its manifest is damaged"), "{refusal}");
    assert_eq!(registry.unused(""), ["web:1"]);
}
