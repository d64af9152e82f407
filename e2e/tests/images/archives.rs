//! `save` and `load` of sound archives.

use std::fs::File;

use caulk_e2e::Caulk;
use serde_json::json;

use crate::crafted::{Crafted, Entry, file};
use crate::operator::{Operator, digest_of};

#[test]
fn images_come_back_the_same_however_the_archive_is_compressed() {
    let caulk = Caulk::new();
    caulk.build("a:1", "FROM scratch\nCOPY f .", &[("f", "content")]);
    caulk.build("registry.example:5000/team/b:2", "FROM a:1\nENV A=1", &[]);
    let expected = caulk.run("images -o json").json();
    let (plain, gzip, zstd): (&[u8], &[u8], &[u8]) =
        (b"oci-layout", b"\x1f\x8b", b"\x28\xb5\x2f\xfd");
    let cases = [
        ("x.tar", "-m", plain),
        ("x.tar.gz", "", gzip),
        ("x.tar.zst", "", zstd),
        ("x.tar", "--compress", gzip),
        ("x.tar", "--compress=zstd", zstd),
        ("x.tgz", "--uncompressed --format docker-archive", plain),
    ];
    for (name, flags, start) in cases {
        caulk.run(&format!("save -o {name} {flags} a:1 registry.example:5000/team/b:2")).succeeds();
        assert!(caulk.read(name).starts_with(start), "{name} {flags}");
        let site = Caulk::new();
        site.write("carried", caulk.read(name));
        site.run("load -i carried").succeeds().prints("a:1\nregistry.example:5000/team/b:2\n");
        assert_eq!(site.run("images -o json").json(), expected);
    }
}

#[test]
fn archives_go_through_pipes_and_links() {
    let caulk = Caulk::new();
    caulk.build("a:1", "FROM scratch\nCOPY f .", &[("f", "content")]);
    caulk.shell("$CAULK save a:1 | $CAULK load -t b:1").succeeds();
    caulk.shell("$CAULK save -o >(cat) a:1 | gzip | $CAULK load -i - -t c:1").succeeds();
    caulk.write("real.tar", "old");
    caulk.link("link.tar", "real.tar");
    caulk.run("save -o link.tar a:1").succeeds();
    caulk.run("load -i real.tar -t d:1").succeeds();
    assert_eq!(caulk.names(), ["a:1", "b:1", "c:1", "d:1"]);
}

#[test]
fn an_image_with_no_name_is_named_after_its_archive() {
    let caulk = Caulk::new();
    let image = Crafted { name: None, ..Crafted::new(&[&[file("f")]]) };
    caulk.write("Shop.tar", image.docker_archive());
    caulk.write("web.oci.tar", Crafted { name: Some("2.1"), ..image }.oci_archive());
    caulk.write("no name.tar", caulk.read("Shop.tar"));
    caulk.run("load -i Shop.tar").succeeds();
    caulk.run("load -i web.oci.tar").succeeds();
    caulk.run_with("load -i", &["no name.tar"]).fails().says("-t NAME");
    assert_eq!(caulk.names(), ["shop:latest", "web:2.1"]);
}

#[test]
fn layers_lie_over_each_other_with_whiteouts_links_and_modes() {
    let lower = [
        Entry::Folder("./", 0o755),
        Entry::Folder("./etc/", 0o750),
        file("etc/gone"),
        file("etc/gone-not"),
        file("tree/a/b"),
        file("opaque/old"),
        file("was-folder/x"),
        file("was-file"),
        Entry::File("usr/bin/tool", 0o4755, b"first"),
        Entry::HardLink("usr/bin/alias", "usr/bin/tool"),
        Entry::Link("bin", "usr/bin"),
        Entry::Pipe("pipe"),
    ];
    let upper = [
        Entry::Folder("/", 0o755),
        file("etc/.wh.gone"),
        file(".wh.tree"),
        file(".wh.pipe"),
        file("opaque/new"),
        file("opaque/.wh..wh..opq"),
        file("was-folder"),
        Entry::Folder("was-file", 0o700),
        Entry::File("bin/tool", 0o755, b"second"),
    ];
    let image = Crafted::new(&[&lower, &upper]);
    for archive in [image.oci_archive(), image.docker_archive()] {
        let caulk = Caulk::new();
        caulk.write("app.tar", archive);
        caulk.run("load -i app.tar").succeeds();
        let expected =
            ["bin", "etc/gone-not", "opaque/new", "usr/bin/alias", "usr/bin/tool", "was-folder"];
        assert_eq!(caulk.paths("app:1"), expected);
        let file = |path| caulk.file("app:1", path);
        assert_eq!(file("usr/bin/tool")["digest"], digest_of("second"));
        assert_eq!(file("usr/bin/alias")["digest"], digest_of("first"));
        assert_eq!(
            [&file("usr/bin/alias")["mode"], &file("etc")["mode"], &file("was-file")["mode"]],
            ["4755", "0750", "0700"]
        );
    }
}

#[test]
fn a_sealer_image_is_described_by_its_annotation() {
    let extension = json!({"buildClient": {"sealerVersion": "v0.11.0"}, "type": "kube-installer",
        "env": {"B": "2"}, "labels": null, "launch": {"app_names": ["net"]},
        "applications": [{"name": "net", "type": "shell", "files": ["net.sh"], "version": "v1", "env": {"C": "3"}}]});
    let mut image = Crafted::new(&[&[file("application/apps/net/net.sh")]]);
    image.config = json!({"Env": ["A=0", "A=1"], "Cmd": null, "Labels": null});
    image.annotations = json!({"sealer.image.extension": extension.to_string()});
    let caulk = Caulk::new();
    caulk.write("app.tar", image.oci_archive());
    caulk.run("load -i app.tar").succeeds();
    let details = caulk.inspect("app:1");
    assert_eq!(details["type"], "kube-installer");
    assert_eq!(details["env"], json!(["A=1", "B=2"]));
    assert_eq!(details["launchApps"], json!(["net"]));
    assert_eq!(
        details["apps"],
        json!([{"name": "net", "type": "shell", "files": ["net.sh"], "env": ["C=3"], "cmds": []}])
    );
}

#[test]
fn an_images_text_cannot_drive_the_terminal() {
    let mut image = Crafted::new(&[&[file("\u{1b}[2J")]]);
    image.config = json!({"Env": ["A=\u{1b}]0;title\u{7}"], "Labels": {"l": "x\nDigest forged"}});
    let caulk = Caulk::new();
    caulk.write("app.tar", image.oci_archive());
    caulk.run("load -i app.tar").succeeds();
    caulk
        .run("inspect --files app:1")
        .succeeds()
        .prints("[2J")
        .never_says("\u{1b}")
        .never_says("\nDigest forged");
}

#[test]
fn an_image_larger_than_memory_is_built_saved_and_loaded() {
    let caulk = Caulk::new();
    caulk.write("Kubefile", "FROM scratch\nCOPY large .");
    File::create(caulk.home().join("large")).unwrap().set_len(80 << 20).unwrap();
    let steps = "$CAULK build -t a:1 && $CAULK save -o a.tar a:1 && $CAULK load -i a.tar -t b:1";
    caulk.shell(&format!("ulimit -d 32768 && {steps}")).succeeds();
    assert_eq!(caulk.names(), ["a:1", "b:1"]);
}
