//! Cut, altered and hostile archives. Each is refused with its cause, and changes nothing.

use std::fs;

use caulk_e2e::{Caulk, Outcome};
use serde_json::json;

use crate::crafted::{Crafted, Entry, file, tar};
use crate::operator::{Operator, text};

/// A store in which `app:1` is already taken.
fn in_use() -> Caulk {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch\nCOPY f .", &[("f", "the first content")]);
    caulk
}

#[track_caller]
fn refused(caulk: &Caulk, archive: &[u8]) -> Outcome {
    let before = caulk.snapshot();
    caulk.write("bad.tar", archive);
    let outcome = caulk.run("load -i bad.tar").fails().says("bad.tar");
    assert_eq!(caulk.snapshot(), before);
    outcome
}

fn flip(archive: &[u8], marker: &[u8]) -> Vec<u8> {
    let mut altered = archive.to_vec();
    altered
        [archive.windows(marker.len()).position(|bytes| bytes == marker).expect("the marker")] ^= 1;
    altered
}

#[test]
fn an_archive_that_is_cut_anywhere_is_refused() {
    let caulk = in_use();
    caulk.run("save -o whole.tar app:1").succeeds();
    let whole = caulk.read("whole.tar");
    // The last block only repeats the end marker.
    for length in (0..whole.len() - 512).step_by(256) {
        refused(&caulk, &whole[..length]).says("cut short");
    }
    for name in ["whole.tar.gz", "whole.tar.zst"] {
        caulk.run(&format!("save -o {name} app:1")).succeeds();
        let whole = caulk.read(name);
        for length in [20, whole.len() / 2, whole.len() - 9, whole.len() - 1] {
            refused(&caulk, &whole[..length]).says("cut short");
        }
    }
}

#[test]
fn one_altered_bit_is_refused() {
    let caulk = in_use();
    let mut image = Crafted::new(&[&[Entry::File("f", 0o644, b"payload")]]);
    image.config = json!({"Cmd": ["command"]});
    for archive in [image.oci_archive(), image.docker_archive()] {
        for marker in ["payload", "command", "ustar"] {
            refused(&caulk, &flip(&archive, marker.as_bytes())).says("damaged");
        }
    }
    for name in ["whole.tar.gz", "whole.tar.zst"] {
        caulk.run(&format!("save -o {name} app:1")).succeeds();
        let mut archive = caulk.read(name);
        let in_checksum = archive.len() - 2;
        archive[in_checksum] ^= 1;
        refused(&caulk, &archive).says("damaged");
    }
}

#[test]
fn an_archive_that_lacks_a_blob_is_refused() {
    let (caulk, site) = (in_use(), Caulk::new());
    let layer = text(&caulk.inspect("app:1")["layers"][0]["digest"]);
    let path = layer.replace("sha256:", "blobs/sha256/");
    caulk.shell(&format!("$CAULK save -o a.tar app:1 && tar --delete -f a.tar {path}")).succeeds();
    refused(&site, &caulk.read("a.tar")).says(&format!("{layer} is missing"));
}

#[test]
fn paths_and_links_that_lead_outside_are_refused() {
    let caulk = in_use();
    let outside = caulk.home().display().to_string();
    let absolute = format!("{outside}/escaped");
    let cases: [&[Entry<'_>]; 8] = [
        &[file("../escaped")],
        &[file("a/../../escaped")],
        &[Entry::File(&absolute, 0o644, b"")],
        &[Entry::Link("out", &outside), file("out/escaped")],
        &[Entry::Link("out", "../.."), file("out/escaped")],
        &[Entry::Link("a/up", "../../escaped")],
        &[Entry::HardLink("copy", "../../escaped")],
        &[Entry::HardLink("copy", &absolute)],
    ];
    for entries in cases {
        let in_layer = Crafted::new(&[entries]);
        for archive in [tar(entries), in_layer.oci_archive(), in_layer.docker_archive()] {
            let said = refused(&caulk, &archive).stderr;
            assert!(said.contains("leads outside") || said.contains("is absolute"), "{said}");
        }
    }
    let across_layers = Crafted::new(&[&[Entry::Link("out", &outside)], &[file("out/escaped")]]);
    refused(&caulk, &across_layers.oci_archive()).says("leads outside");
    let contents = json!([{"Config": "../../config.json", "Layers": []}]).to_string();
    refused(&caulk, &tar(&[Entry::File("manifest.json", 0o644, contents.as_bytes())]))
        .says("leads outside");
    assert!(!caulk.home().join("escaped").exists());
}

#[test]
fn layers_that_make_no_sense_are_refused() {
    let cases: [(&[Entry<'_>], &str); 5] = [
        (&[Entry::Link("a", "b"), Entry::Link("b", "a"), file("a/x")], "circle"),
        (&[file("a"), file("a/x")], "no folder"),
        (&[Entry::HardLink("a", "absent")], "no file"),
        (&[file("a/.wh...")], "names no file"),
        (&[file(".")], "root folder"),
    ];
    let caulk = in_use();
    for (entries, message) in cases {
        refused(&caulk, &Crafted::new(&[entries]).oci_archive()).says(message);
    }
    let mut image = Crafted::new(&[]);
    let extension = json!({"applications": [{"name": "../../etc"}]}).to_string();
    image.annotations = json!({"sealer.image.extension": extension});
    refused(&caulk, &image.oci_archive()).says("cannot be the name");
}

#[test]
fn other_files_are_refused_for_what_they_are() {
    let caulk = in_use();
    refused(&caulk, &b"apiVersion: caulk/v1\n".repeat(99)).says("no tar archive");
    refused(&caulk, b"\xfd7zXZ\0 and more").says("xz is not supported");
    refused(&caulk, &tar(&[file("notes")])).says("neither index.json nor manifest.json");
    refused(&caulk, &tar(&[file("index.json")])).says("index.json is malformed");
    refused(&caulk, &tar(&[Entry::File("manifest.json", 0o644, b"[]")])).says("holds no image");
    caulk.run("load -i absent.tar").fails().says("absent.tar");

    let mut endless_name = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    endless_name.append_data(&mut header, "n".repeat(2 << 20), &[][..]).unwrap();
    refused(&caulk, &endless_name.into_inner().unwrap()).says("larger than 1 MiB");
}

#[test]
fn damage_in_the_store_stops_a_save_and_a_load_mends_it() {
    let caulk = in_use();
    caulk.run("save -o good.tar app:1").succeeds();
    let good = caulk.read("good.tar");
    let layer = text(&caulk.inspect("app:1")["layers"][0]["digest"]);
    let blob = caulk.state().join("images/blobs").join(layer.replace(':', "/"));
    fs::write(&blob, flip(&fs::read(&blob).unwrap(), b"the first content")).unwrap();

    caulk.run("save -o good.tar app:1").fails().says(&format!("{layer} is damaged"));
    assert!(caulk.read("good.tar") == good);
    caulk.try_build("FROM scratch\nCOPY --from=app:1 f .", "").fails().says("damaged");
    caulk.run("load -i good.tar").succeeds();
    caulk.run("save -o again.tar app:1").succeeds();
    assert!(caulk.read("again.tar") == good);
}
