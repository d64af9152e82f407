//! Container images as others really publish them.

use std::collections::BTreeMap;

use caulk_e2e::{Caulk, Registry, WebServer, reply};
use caulk_image::{Digest, Platform};
use caulk_oci::media_type;
use serde_json::{Value, json};

use crate::nodes::{attach, stock};
use crate::operator::{BOTH_PLATFORMS, Operator, foreign_platform};

/// Stands in for a public registry, since docker-registry takes no foreign layer. It has one
/// repository, `odd`.
#[derive(Default)]
struct Offer(BTreeMap<String, Vec<u8>>);

impl Offer {
    fn blob(&mut self, media_type: &str, bytes: &[u8]) -> Value {
        self.0.insert(Digest::of(bytes).to_string(), bytes.to_vec());
        json!({"mediaType": media_type, "digest": Digest::of(bytes), "size": bytes.len()})
    }

    fn document(&mut self, media_type: &str, mut fields: Value) -> Value {
        fields["schemaVersion"] = 2.into();
        fields["mediaType"] = media_type.into();
        self.blob(media_type, fields.to_string().as_bytes())
    }

    /// An image whose configuration says that it is for this machine.
    fn image(&mut self, content: &str, created: &str) -> Value {
        let layer = layer("app", content);
        let config = self.blob(media_type::CONFIG, &config(&layer, created));
        let layer = self.blob(media_type::LAYER, &layer);
        self.document(media_type::MANIFEST, json!({"config": config, "layers": [layer]}))
    }

    fn index(&mut self, images: [(&str, Value); 2]) -> Value {
        let entries = images.map(|(platform, mut entry)| {
            let (os, architecture) = platform.split_once('/').expect("OS/ARCH");
            entry["platform"] = json!({"os": os, "architecture": architecture});
            entry
        });
        self.document(media_type::INDEX, json!({"manifests": entries}))
    }

    fn serve(mut self, tag: &str, top: &Value) -> WebServer {
        self.0.insert(tag.to_owned(), self.0[digest(top)].clone());
        self.0.insert(String::new(), Vec::new());
        WebServer::start(move |request| {
            match self.0.get(request.target.rsplit('/').next().unwrap_or_default()) {
                Some(bytes) if !request.target.contains("/referrers/") => reply(200, &[], bytes),
                _ => reply(404, &[], ""),
            }
        })
    }
}

fn digest(descriptor: &Value) -> &str {
    descriptor["digest"].as_str().expect("a digest")
}

fn layer(path: &str, content: &str) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    header.set_cksum();
    let mut tar = tar::Builder::new(Vec::new());
    tar.append(&header, content.as_bytes()).expect("an entry");
    tar.into_inner().expect("an archive")
}

fn config(layer: &[u8], created: &str) -> Vec<u8> {
    let rootfs = json!({"type": "layers", "diff_ids": [Digest::of(layer)]});
    let architecture = Platform::native().architecture().to_owned();
    let config =
        json!({"os": "linux", "architecture": architecture, "created": created, "rootfs": rootfs});
    config.to_string().into_bytes()
}

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

#[test]
fn the_index_decides_the_platform_of_a_cross_built_image() {
    let (caulk, mut offer) = (Caulk::new(), Offer::default());
    let [own, cross] = ["own", "cross"].map(|content| offer.image(content, LONG_AGO));
    let index =
        offer.index([(&Platform::native().to_string(), own), (foreign_platform(), cross.clone())]);
    let list = format!("{}/odd:1", offer.serve("1", &index));
    let files = [("Kubefile", "FROM scratch\nCMD true"), ("images/shim/list", &list)];
    caulk.build_app(BOTH_PLATFORMS, &files).succeeds();

    caulk.build_app(&format!("--platform {}", foreign_platform()), &[]).succeeds();
    let hub = Registry::caulk(&caulk, "");
    let served = caulk.manifest_in_registry(&format!("{hub}/odd:1"));
    let platform = &served["manifests"][0]["platform"]["architecture"];
    assert_eq!(digest(&served["manifests"][0]), digest(&cross));
    assert_eq!(platform.as_str(), foreign_platform().strip_prefix("linux/"));
}

#[test]
fn a_foreign_layer_is_left_where_it_is() {
    let (caulk, mut offer) = (Caulk::new(), Offer::default());
    let outside = WebServer::start(|_| reply(200, &[], "far"));
    let far = json!({
        "mediaType": "application/vnd.oci.image.layer.nondistributable.v1.tar",
        "digest": Digest::of(b"far"), "size": 3, "urls": [format!("http://{outside}/base")],
    });
    let config = offer.blob(media_type::CONFIG, &config(b"far", LONG_AGO));
    let windows = offer.document(media_type::MANIFEST, json!({"config": config, "layers": [far]}));
    let linux = offer.image("linux", LONG_AGO);
    let index = offer.index([(&Platform::native().to_string(), linux), ("windows/amd64", windows)]);
    let name = format!("{}/odd:1@{}", offer.serve("1", &index), digest(&index));
    attach(&caulk, &[&name]);
    caulk.bundle_app_for(&Caulk::new());
    Caulk::new().run(&format!("pull --all-platforms {name}")).succeeds();

    stock(&caulk, false);
    let strict = caulk.debian_registry();
    caulk.run(&format!("node publish node/pristine --to {strict}")).succeeds().says("was refused");
    Caulk::new().run(&format!("pull {strict}/odd:1")).succeeds();
    caulk.run(&format!("push {name} {strict}/again:1")).succeeds().says("foreign layers");
    let lenient = Registry::debian_with(&caulk.home().join("lenient"), |config| {
        config["validation"] = json!({"disabled": true});
    });
    caulk
        .run(&format!("node publish node/pristine --to {lenient}"))
        .succeeds()
        .never_says("warning");
    assert_eq!(caulk.digest_in_registry(&format!("{lenient}/odd:1")), digest(&index));

    caulk.build_app("--platform windows/amd64", &[]).fails().says("foreign layer");
    assert!(outside.requests().is_empty());
}

#[test]
fn a_chart_is_carried_for_every_platform() {
    let (caulk, mut offer) = (Caulk::new(), Offer::default());
    let config = offer.blob("application/vnd.cncf.helm.config.v1+json", br#"{"name": "odd"}"#);
    let content = offer.blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", b"chart");
    let chart =
        offer.document(media_type::MANIFEST, json!({"config": config, "layers": [content]}));
    attach(&caulk, &[&format!("{}/odd:1.0.0", offer.serve("1.0.0", &chart))]);
    caulk.bundle_app_for(&Caulk::new());
    let served = Registry::caulk(&caulk, "");
    assert_eq!(caulk.digest_in_registry(&format!("{served}/odd:1.0.0")), digest(&chart));
}

#[test]
fn a_containers_archive_may_have_absolute_paths_but_no_damage() {
    let caulk = Caulk::new();
    let whole = layer("/srv/app", "precious");
    caulk.write("parts/config.json", config(&whole, LONG_AGO));
    caulk.write("parts/manifest.json", r#"[{"Config": "config.json", "Layers": ["layer.tar"]}]"#);
    caulk.write("src/images/skopeo/tar.txt", "docker-archive:a.tar@a.test/odd:1");
    let build = |layer: &[u8]| {
        caulk.write("parts/layer.tar", layer);
        caulk.shell("tar -C parts -cf src/images/skopeo/a.tar .").succeeds();
        caulk.build_app("", &[("Kubefile", "FROM scratch\nCMD true")])
    };
    build(&layer("/srv/app", "previous")).fails().says("is damaged");
    build(&whole).succeeds();
    caulk.bundle_app_for(&Caulk::new());
}

#[test]
fn of_two_images_under_one_tag_the_newer_is_served_and_pushed() {
    let caulk = Caulk::new();
    let (served, hub) = (Registry::caulk(&caulk, ""), caulk.debian_registry());
    let build = |name: &str, created: &str| {
        let mut offer = Offer::default();
        let image = offer.image(name, created);
        let mirror = offer.serve("stable", &image).to_string();
        caulk.write("src/Kubefile", "FROM scratch\nCMD true");
        caulk.write("src/images/shim/list", "odd:stable");
        caulk
            .run_in(&[("CAULK_DEFAULT_REGISTRY", &mirror)], &format!("build -t {name} src"))
            .succeeds();
        digest(&image).to_owned()
    };
    let expect = |digest: &str| {
        assert_eq!(caulk.digest_in_registry(&format!("{served}/odd:stable")), digest);
        assert_eq!(caulk.line(&format!("push odd:stable {hub}/odd:stable")), digest);
    };
    build("shop:9", LONG_AGO);
    expect(&build("shop:10", LONG_AGO));
    let newest = build("shop:11", "2021-01-01T00:00:00+02:00");
    build("shop:8", LONG_AGO);
    expect(&newest);
}
