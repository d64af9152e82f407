//! `COPY` and `ADD`: where files go, which are left out, and that nothing else gets in.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use caulk_e2e::{Caulk, Outcome};

use crate::crafted::{Entry, file, tar};
use crate::operator::{Operator, digest_of};

#[test]
fn destinations_follow_a_dockerfiles_rules() {
    let cases: [(&str, &[&str]); 12] = [
        ("COPY a.yaml .", &["a.yaml"]),
        ("COPY a.yaml new", &["new"]),
        ("COPY ./a.yaml /deep/er/", &["deep/er/a.yaml"]),
        ("COPY etc .", &[".hidden", "sub/c"]),
        ("COPY etc/ etc", &["etc/.hidden", "etc/sub/c"]),
        ("COPY etc/sub x\nCOPY a.yaml x", &["x/a.yaml", "x/c"]),
        ("COPY *.yaml m/", &["m/a.yaml", "m/b.yaml"]),
        ("COPY [ab].y?ml m", &["m/a.yaml", "m/b.yaml"]),
        ("COPY e*/*/c .", &["c"]),
        ("COPY [\"two words\", \"it's here/\"]", &["it's here/two words"]),
        (
            "WORKDIR /w\nWORKDIR x\nCOPY a.yaml .\nCOPY b.yaml ../\nCOPY b.yaml /",
            &["b.yaml", "w/b.yaml", "w/x/a.yaml"],
        ),
        ("ARG F=b\nADD --link ${F}.yaml .", &["b.yaml"]),
    ];
    let caulk = Caulk::new();
    caulk.sources(&["a.yaml", "b.yaml", "two words", "etc/.hidden", "etc/sub/c"]);
    for (instructions, expected) in cases {
        caulk.try_build(&format!("FROM scratch\n{instructions}"), "").succeeds();
        assert_eq!(caulk.paths("app:1"), expected, "{instructions}");
    }
}

#[test]
fn content_modes_links_and_long_names_are_kept() {
    let caulk = Caulk::new();
    let long = format!("d/{}/名前", "n".repeat(200));
    caulk.sources(&["d/secret", "d/private/x", &long]);
    caulk.write("src/d/run", "#!/bin/sh\n");
    for (name, mode) in [("src/d/secret", 0o600), ("src/d/private", 0o700)] {
        fs::set_permissions(caulk.home().join(name), Permissions::from_mode(mode)).unwrap();
    }
    caulk.link("src/d/relative", "./private//x");
    caulk.link("src/d/absolute", "/etc/hosts");
    caulk.link("src/d/far", &long[2..]);
    let kubefile =
        "FROM scratch\nCOPY d d\nCOPY --chmod=750 d/secret d/private/y\nCOPY d/relative followed";
    caulk.try_build(kubefile, "").succeeds();
    let file = |path: &str| caulk.file("app:1", path);
    for (path, mode) in
        [("d/secret", "0600"), ("d/run", "0755"), ("d/private", "0700"), ("d/private/y", "0750")]
    {
        assert_eq!(file(path)["mode"], mode, "{path}");
    }
    assert_eq!(file(&long)["digest"], digest_of(&long));
    assert_eq!(file("d/relative")["target"], "./private//x");
    assert_eq!(file("d/absolute")["target"], "/etc/hosts");
    assert_eq!(file("d/far")["target"], long[2..]);
    assert_eq!(file("followed")["digest"], digest_of("d/private/x"));
}

#[test]
fn the_last_matching_ignore_rule_decides() {
    let caulk = Caulk::new();
    caulk.sources(&[
        "a.md",
        "README.md",
        "d/b.md",
        "d/e/c.log",
        "tmp/x",
        "tmp/keep",
        "old/y",
        "{a}",
        "a",
    ]);
    let rules = "# notes\r\n*.md\r\n!README.md\r\n**/*.log\r\n/tmp/\r\n!tmp/keep\r\n./old\r\n{a}\r\nKubefile\r\n.*";
    caulk.write("src/.dockerignore", rules);
    caulk.try_build("FROM scratch\nCOPY . .", "").succeeds();
    assert_eq!(caulk.paths("app:1"), ["README.md", "a", "d/b.md", "tmp/keep"]);
    caulk.run("inspect --files app:1").succeeds().never_says("old/");
    caulk.try_build("FROM scratch\nCOPY old .", "").fails().says(".dockerignore leaves it out");

    caulk.write("only-a", "*\n!a");
    caulk.try_build("FROM scratch\nCOPY . .", "--ignorefile only-a").succeeds();
    assert_eq!(caulk.paths("app:1"), ["a"]);
}

#[test]
fn add_unpacks_tar_archives_and_copy_does_not() {
    let caulk = Caulk::new();
    caulk.write(
        "src/t.tar",
        tar(&[Entry::File("bin/tool", 0o755, b"tool"), Entry::Link("t", "bin/tool")]),
    );
    caulk.sources(&["plain"]);
    caulk.shell("cd src && gzip -k t.tar plain").succeeds();
    caulk.try_build("FROM scratch\nADD t.tar.gz opt\nADD plain.gz .\nCOPY t.tar .", "").succeeds();
    assert_eq!(caulk.paths("app:1"), ["opt/bin/tool", "opt/t", "plain.gz", "t.tar"]);
    assert_eq!(caulk.file("app:1", "opt/bin/tool")["digest"], digest_of("tool"));

    caulk.write("src/t.tar", tar(&[file("../escaped")]));
    caulk.try_build("FROM scratch\nADD t.tar opt", "").fails().says("leads outside");
}

#[test]
fn nothing_outside_the_build_folder_gets_in_and_nothing_leaves_the_image() {
    let caulk = Caulk::new();
    caulk.write("outside/secret", "secret");
    caulk.sources(&["a", "climbs/x", "absolute/x", "odd/.wh.x", "pipes/x"]);
    caulk.link("src/out", "../outside");
    caulk.link("src/loop", "loop");
    caulk.link("src/climbs/up", "../../outside");
    caulk.link("src/absolute/etc", "/etc");
    caulk.shell("mkfifo src/pipes/pipe").succeeds();
    let cases = [
        ("COPY ../outside/secret .", "outside the build folder"),
        ("COPY out .", "outside the build folder"),
        ("COPY out/secret .", "outside the build folder"),
        ("COPY /etc/hosts .", "is not in the build folder"),
        ("COPY loop .", "loop"),
        ("COPY a ../a", "outside the image"),
        ("COPY climbs .", "leads outside"),
        ("COPY absolute .\nCOPY a etc/a", "leads outside"),
        ("COPY a a\nCOPY a a/b", "no folder"),
        ("COPY a x\nCOPY odd x", "both a file and a folder"),
        ("COPY odd .", ".wh."),
        ("COPY pipes .", "pipe"),
        ("COPY *.none .", "is not in the build folder"),
        ("COPY climb .", "did you mean `climbs`?"),
    ];
    for (instructions, message) in cases {
        caulk.try_build(&format!("FROM scratch\n{instructions}"), "").fails().says(message);
    }
    assert_eq!(caulk.snapshot(), []);
}

#[test]
fn caulks_own_state_is_never_copied() {
    let caulk = Caulk::new();
    caulk.write("Kubefile", "FROM scratch\nCOPY . .");
    caulk.write("state/clusters/default/credentials", "secret");
    let run = |words| Outcome::of(caulk.command(words).env("CAULK_HOME", "state")).succeeds();
    assert_eq!(run("build -t app:1").stdout, run("build -t app:1").stdout);
    run("inspect --files app:1").prints("Kubefile").never_says("credentials").never_says("blobs");
}

#[test]
fn the_digest_depends_on_the_files_alone() {
    let build = |names: &[&str], touch: &str| {
        let caulk = Caulk::new();
        caulk.sources(names);
        caulk.shell(&format!("touch -d {touch} src/d src/d/*")).succeeds();
        let digest = caulk.try_build("FROM scratch\nCOPY d d\nLABEL b=1 a=2", "").succeeds().stdout;
        caulk.run("save -o app.tar.gz app:1").succeeds();
        (digest, caulk.read("app.tar.gz"))
    };
    let first = build(&["d/a", "d/b", "d/c"], "2001-01-01");
    assert!(first == build(&["d/c", "d/a", "d/b"], "2020-02-02"));
    assert_ne!(first.0, build(&["d/a", "d/b", "d/e"], "2001-01-01").0);
}

#[test]
fn the_registry_folder_that_sealos_would_make_may_be_absent() {
    let caulk = Caulk::new();
    let kubefile = "FROM scratch\nCOPY ./registry registry";
    caulk.try_build(kubefile, "").succeeds().says("copies nothing");
    caulk.sources(&["registry/blob"]);
    caulk.try_build(kubefile, "").succeeds().never_says("copies nothing");
    assert_eq!(caulk.paths("app:1"), ["registry/blob"]);
}
