//! Files that commands write, and standard output.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::operator::{Operator, Outcome};

/// Each writes the file `out`.
const WRITERS: [&str; 5] = [
    "save app:1 -o out",
    "bundle create $binary -o out",
    "gen app:1 --force -o out",
    "kustomize build k -o out",
    "helmfile write-values --output-file-template out",
];

/// A stand-in for a full disk: no file can grow, though with another error than a real one gives.
const NO_ROOM: &str = "trap '' XFSZ; ulimit -f 0;";

struct Desk(Operator);

impl Desk {
    fn new() -> Self {
        let operator = Operator::new();
        operator.write("app/Kubefile", "FROM scratch\nCMD [\"echo one\", \"touch $(DONE)\"]");
        operator.write("Clusterfile", "bases: [base.yaml]\n");
        operator
            .write("base.yaml", "{apiVersion: caulk/v1, kind: Cluster, spec: {image: [app:1]}}");
        operator.write("k/kustomization.yaml", "resources: [v1_configmap_a.yaml]\n");
        operator.write(
            "k/v1_configmap_a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
        );
        operator.write("helmfile.yaml", "releases: [{name: a, chart: ./c, values: [a.yaml]}]");
        operator.write("a.yaml", "# Mine.\nsize: 1\n");
        // Only the start of a program is checked, and the real one is large.
        let machine = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
        operator.write("elf", [&b"\x7fELF\x02\x01"[..], &[0; 12], &[machine, 0]].concat());
        operator.run(&["build", "-t", "app:1", "app"]);
        Self(operator)
    }

    fn shell(&self, line: &str) -> Outcome {
        let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        self.0.shell(&format!("binary='--binary linux/{architecture}=elf'; {line}"))
    }

    #[track_caller]
    fn ends(&self, line: &str, code: i32, says: &str) -> Outcome {
        let outcome = self.shell(line);
        assert!(
            outcome.code == Some(code) && outcome.stderr.contains(says),
            "{line}: {outcome:#?}"
        );
        outcome
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).expect(name)
    }

    fn old(&self, name: &str, mode: u32) {
        self.0.write(name, "old");
        fs::set_permissions(self.0.path(name), Permissions::from_mode(mode)).expect(name);
    }

    fn mode(&self, name: &str) -> u32 {
        self.0.path(name).metadata().expect(name).permissions().mode() & 0o7777
    }
}

#[test]
fn a_file_that_cannot_be_written_stays_as_it_was() {
    let desk = Desk::new();
    for writer in WRITERS {
        desk.old("out", 0o644);
        desk.ends(&format!("{NO_ROOM} caulk {writer}"), 1, "out");
        assert_eq!(desk.bytes("out"), b"old", "{writer}");
    }
    let before = desk.bytes("k/kustomization.yaml");
    desk.ends(&format!("{NO_ROOM} cd k; caulk kustomize edit set namespace b"), 1, "cannot write");
    assert_eq!(desk.bytes("k/kustomization.yaml"), before);
    desk.ends(&format!("{NO_ROOM} caulk bundle keygen pair"), 1, "cannot write");
    assert_eq!(desk.shell("find . -name 'pair*' -o -name '*.partial'").stdout, "");
}

#[test]
fn a_file_keeps_its_mode_and_a_link_is_written_through() {
    let desk = Desk::new();
    symlink("far/real", desk.0.path("out")).unwrap();
    for writer in WRITERS {
        desk.old("far/real", 0o664);
        desk.ends(&format!("caulk {writer}"), 0, "");
        assert_ne!(desk.bytes("far/real"), b"old", "{writer}");
        assert_eq!(desk.mode("far/real"), 0o664, "{writer}");
        fs::remove_file(desk.0.path("far/real")).unwrap();
        desk.ends(&format!("caulk {writer}"), 0, "");
        assert!(desk.0.path("out").is_symlink() && desk.0.path("far/real").is_file(), "{writer}");
    }
}

#[test]
fn a_file_that_gets_a_secret_is_closed_to_others() {
    let desk = Desk::new();
    desk.0.write("a.yaml", "password: ref+env://WORD");
    for writer in ["gen app:1 -p s3cret-value --force -o out", WRITERS[4]] {
        for (before, after) in [(0o644, 0o600), (0o666, 0o600), (0o640, 0o640)] {
            desk.old("out", before);
            desk.ends(&format!("export WORD=s3cret-value; caulk {writer}"), 0, "");
            assert!(desk.0.read("out").contains("s3cret-value"), "{writer}");
            assert_eq!(desk.mode("out"), after, "{writer} over {before:o}");
        }
    }
}

#[test]
fn standard_output_and_pipes_get_the_same_bytes_as_a_file() {
    let desk = Desk::new();
    for writer in WRITERS {
        desk.ends(&format!("rm -f out; caulk {writer}"), 0, "");
        let command = writer.replace(" out", " /dev/stdout");
        let line = format!("caulk {command} | cat > piped; echo log > log; caulk {command} >> log");
        desk.ends(&line, 0, "");
        assert_eq!(desk.bytes("piped"), desk.bytes("out"), "{writer}");
        assert_eq!(desk.bytes("log"), [&b"log\n"[..], &desk.bytes("out")].concat(), "{writer}");
    }
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let desk = Desk::new();
    desk.ends("caulk bundle keygen release; caulk bundle create $binary -o old.tar", 0, "");
    desk.0.write("login", "a key");
    desk.0.write("word", "a password");
    desk.0
        .write("secret.yaml", "releases: [{name: a, chart: ./c, values: [{a: ref+file://word}]}]");
    desk.0.write(
        "config.yaml",
        "{apiVersion: caulk/v1, kind: Config, metadata: {name: c}, spec: {path: a, data: b}}",
    );
    for (command, input) in [
        ("bundle create $binary -o", "Clusterfile"),
        ("bundle create $binary -o", "base.yaml"),
        ("bundle create $binary -o", "elf"),
        ("bundle create $binary -f - < Clusterfile -o", "Clusterfile"),
        ("bundle create $binary --sign release.key -o", "release.key"),
        ("bundle create $binary --since old.tar -o", "old.tar"),
        ("gen app:1 -i login --force -o", "login"),
        ("gen app:1 --config-file config.yaml --force -o", "config.yaml"),
        ("kustomize build k -o", "k/kustomization.yaml"),
        ("kustomize build k -o", "k/v1_configmap_a.yaml"),
        ("helmfile -f secret.yaml write-values --output-file-template", "word"),
        ("helmfile write-values --output-file-template", "a.yaml"),
        ("helmfile write-values --output-file-template", "helmfile.yaml"),
    ] {
        let before = desk.bytes(input);
        desk.ends(&format!("ln -sf {input} soft; ln -f {input} hard"), 0, "");
        for name in [input, &format!("k/../{input}"), "soft", "hard"] {
            desk.ends(&format!("caulk {command} {name}"), 1, "an input of this command");
            assert_eq!(desk.bytes(input), before, "{command} {name}");
        }
    }
    desk.ends("caulk kustomize build k -o k", 1, "an input of this command");
    desk.ends("caulk save app:1 -o home/images/index.json", 1, "an input of this command");
}

#[test]
fn values_are_not_written_over_what_a_later_helmfile_reads() {
    let desk = Desk::new();
    desk.0.write("helmfile.yaml", "helmfiles: [one.yaml, two.yaml]");
    desk.0.write("one.yaml", "releases: [{name: a, chart: ./c}]");
    desk.0.write("two.yaml", "releases: [{name: b, chart: ./c, values: [a.yaml]}]");
    let line = "caulk helmfile write-values --output-file-template '{{ .Release.Name }}.yaml'";
    desk.ends(line, 1, "an input of this command");
    assert_eq!(desk.0.read("a.yaml"), "# Mine.\nsize: 1\n");
}

#[test]
fn output_that_cannot_be_written_fails_and_a_closed_pipe_does_not() {
    let desk = Desk::new();
    desk.ends("caulk run app:1 -e DONE=done", 0, "");
    for command in [
        "--help",
        "--version",
        "kustomize --help",
        "images",
        "status",
        "logs",
        "exec 'echo out'",
        "run app:1",
        "gen app:1",
        "kustomize build k",
        "helmfile list",
    ] {
        desk.ends(&format!("caulk {command} > /dev/full"), 1, "cannot write to standard output");
        // The reader has opened the pipe and gone before caulk starts.
        let line =
            format!("rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; caulk {command} >&4");
        assert!(!desk.ends(&line, 0, "").stderr.contains("error"), "{command}");
    }
    desk.ends("caulk save app:1 > /dev/full", 1, "standard output");
    desk.ends("caulk images 1< Clusterfile", 1, "cannot write to standard output");
}

#[test]
fn a_run_whose_output_is_lost_goes_on_to_its_end() {
    let desk = Desk::new();
    desk.ends("caulk run app:1 -e DONE=$PWD/done > /dev/full", 1, "the work went on");
    assert!(desk.0.path("done").exists());
    desk.ends("rm Clusterfile; caulk plan --check", 0, "");
}
