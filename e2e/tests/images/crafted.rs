//! Archives put together byte by byte, as other tools make them and as no tool should.

use caulk_image::Digest;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Folder(&'a str, u32),
    File(&'a str, u32, &'a [u8]),
    Link(&'a str, &'a str),
    HardLink(&'a str, &'a str),
    Pipe(&'a str),
}

/// A file that holds its own name.
pub(crate) fn file(name: &str) -> Entry<'_> {
    Entry::File(name, 0o644, name.as_bytes())
}

pub(crate) fn tar(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    for entry in entries {
        let (kind, name, mode, target, content): (_, _, _, _, &[u8]) = match *entry {
            Entry::Folder(name, mode) => (EntryType::Directory, name, mode, "", b""),
            Entry::File(name, mode, content) => (EntryType::Regular, name, mode, "", content),
            Entry::Link(name, target) => (EntryType::Symlink, name, 0o777, target, b""),
            Entry::HardLink(name, target) => (EntryType::Link, name, 0o644, target, b""),
            Entry::Pipe(name) => (EntryType::Fifo, name, 0o644, "", b""),
        };
        let mut header = Header::new_gnu();
        // The tar crate's setters refuse the very paths that are wanted here.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content).expect("a tar entry");
    }
    tar.into_inner().expect("a tar")
}

/// An image for this machine, named `app:1` unless `name` is changed.
pub(crate) struct Crafted {
    pub(crate) name: Option<&'static str>,
    pub(crate) layers: Vec<Vec<u8>>,
    pub(crate) config: Value,
    pub(crate) annotations: Value,
}

impl Crafted {
    pub(crate) fn new(layers: &[&[Entry<'_>]]) -> Self {
        let layers = layers.iter().map(|entries| tar(entries)).collect();
        Self { name: Some("app:1"), layers, config: Value::Null, annotations: Value::Null }
    }

    pub(crate) fn oci_archive(&self) -> Vec<u8> {
        let blob = |media_type: &str, bytes: &[u8]| {
            let media_type = format!("application/vnd.oci.image.{media_type}");
            json!({"mediaType": media_type, "digest": Digest::of(bytes), "size": bytes.len()})
        };
        let config = self.config();
        let layers: Vec<Value> =
            self.layers.iter().map(|layer| blob("layer.v1.tar", layer)).collect();
        let manifest = json!({"schemaVersion": 2, "config": blob("config.v1+json", &config),
            "layers": layers, "annotations": self.annotations});
        let manifest = manifest.to_string().into_bytes();
        let mut entry = blob("manifest.v1+json", &manifest);
        if let Some(name) = self.name {
            entry["annotations"] = json!({"org.opencontainers.image.ref.name": name});
        }
        let index = json!({"schemaVersion": 2, "manifests": [entry]}).to_string();

        let blobs: Vec<&Vec<u8>> = [&config, &manifest].into_iter().chain(&self.layers).collect();
        let paths: Vec<_> =
            blobs.iter().map(|blob| format!("blobs/sha256/{}", Digest::of(blob).hex())).collect();
        let mut entries: Vec<_> =
            paths.iter().zip(blobs).map(|(path, blob)| Entry::File(path, 0o644, blob)).collect();
        entries.push(Entry::File("index.json", 0o644, index.as_bytes()));
        tar(&entries)
    }

    /// In docker's older form, where a layer is reached through a link.
    pub(crate) fn docker_archive(&self) -> Vec<u8> {
        let config = self.config();
        let config_path = format!("{}.json", Digest::of(&config).hex());
        let paths = |number| {
            (format!("{number}.tar"), format!("{number}/layer.tar"), format!("../{number}.tar"))
        };
        let paths: Vec<_> = (0..self.layers.len()).map(paths).collect();
        let links: Vec<_> = paths.iter().map(|(_, link, _)| link).collect();
        let tags = self.name.map(|name| [name]);
        let contents =
            json!([{"Config": config_path, "RepoTags": tags, "Layers": links}]).to_string();
        let mut entries = vec![Entry::File(&config_path, 0o644, &config)];
        for ((path, link, target), layer) in paths.iter().zip(&self.layers) {
            entries.extend([Entry::File(path, 0o644, layer), Entry::Link(link, target)]);
        }
        entries.push(Entry::File("manifest.json", 0o644, contents.as_bytes()));
        tar(&entries)
    }

    fn config(&self) -> Vec<u8> {
        let diff_ids: Vec<Digest> = self.layers.iter().map(|layer| Digest::of(layer)).collect();
        let architecture = caulk_image::Platform::native().architecture().to_owned();
        let config = json!({"os": "linux", "architecture": architecture, "config": self.config,
            "rootfs": {"type": "layers", "diff_ids": diff_ids}});
        config.to_string().into_bytes()
    }
}
