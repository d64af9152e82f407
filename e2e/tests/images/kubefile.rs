//! The Kubefile's language: variables, commands, stages, and what is refused.

use caulk_e2e::Caulk;
use serde_json::{Value, json};

use crate::operator::Operator;

#[track_caller]
fn built(instructions: &str, flags: &str) -> Value {
    let caulk = Caulk::new();
    caulk.try_build(&format!("FROM scratch\n{instructions}"), flags).succeeds();
    caulk.inspect("app:1")
}

#[test]
fn env_takes_every_form_that_a_dockerfile_has() {
    let kubefile = r#"
ENV A=1 B="two words" C='$A' D=\$A E=a\ b
ENV OLD the "rest" of it
ENV NAME=${NAME:-"shop"} EMPTY=${EMPTY:-""} SET=${A:+yes}
ENV OPTS=${OPTS:-" \
# a comment inside

--wait \
"}
env A=2 BEFORE=$A
ENV LATER=$(A)$$(A)$
"#;
    let expected = json!([
        "A=2",
        "B=two words",
        "C=$A",
        "D=$A",
        "E=a b",
        "OLD=the rest of it",
        "NAME=shop",
        "EMPTY=",
        "SET=yes",
        "OPTS= --wait ",
        "BEFORE=1",
        "LATER=$(A)$$(A)$"
    ]);
    assert_eq!(built(kubefile, "")["env"], expected);
}

#[test]
fn flags_win_over_the_kubefile() {
    let kubefile = "ARG V=1 W=kept\nENV V=$V W=$W X=old\nLABEL a=old b=$W";
    let image = built(kubefile, "--build-arg V=2,3 --label a=new --env X=new");
    assert_eq!(image["env"], json!(["V=2,3", "W=kept", "X=new"]));
    assert_eq!(image["labels"], json!({"a": "new", "b": "kept"}));
}

#[test]
fn an_argument_before_from_reaches_only_stages_that_declare_it() {
    let caulk = Caulk::new();
    caulk
        .try_build("ARG BASE=scratch A=1 B=2\nFROM $BASE\nARG A\nENV A=$A B=${B:-unset}", "")
        .succeeds();
    assert_eq!(caulk.inspect("app:1")["env"], json!(["A=1", "B=unset"]));
}

#[test]
fn likely_slips_are_warned_of() {
    Caulk::new()
        .try_build(
            "FROM scratch\nLABEL check=\"check.sh $data\"\nCMD [\"a\"]\nCMD [\"b\"]",
            "--build-arg NOPE=1",
        )
        .succeeds()
        .says("$data is not set")
        .says("Kubefile:2")
        .says("replaces the one before it")
        .says("--build-arg NOPE was not used");
}

#[test]
fn commands_are_kept_as_typed() {
    let image = built("ENV K=v\nENTRYPOINT [\"run\"]\nCMD [\"$(K) $K\", \"$$(K)\"]", "");
    assert_eq!(
        (&image["entrypoint"], &image["cmd"]),
        (&json!(["run"]), &json!(["$(K) $K", "$$(K)"]))
    );
    assert_eq!(
        built("CMD [ -f \"x\" ] && y", "")["cmd"],
        json!(["/bin/sh", "-c", "[ -f \"x\" ] && y"])
    );
}

#[test]
fn shell_form_cmd_lines_add_up() {
    assert_eq!(built("CMD one $A\nCMD two", "")["cmd"], json!(["/bin/sh", "-c", "one $A", "two"]));
}

#[test]
fn both_spellings_of_the_type_label_are_read() {
    assert_eq!(built("LABEL sealos.io.type=\"patch\"", "")["type"], "patch");
    assert_eq!(built("LABEL \"apps.sealos.io/type\"=rootfs", "")["type"], "rootfs");
    assert_eq!(
        built("MAINTAINER ops\nUSER 65532:65532\nEXPOSE 80\nVOLUME [\"/data\"]", "")["type"],
        "application"
    );
}

#[test]
fn an_image_inherits_from_its_base_and_shares_its_layers() {
    let caulk = Caulk::new();
    caulk.build(
        "base:1",
        "FROM scratch\nENV A=1 B=1\nLABEL l=1\nCOPY a etc/\nCMD old",
        &[("a", "a")],
    );
    caulk.sources(&["b"]);
    caulk
        .try_build("FROM docker.io/library/base:1\nENV B=$A$A\nCOPY b etc\nCMD new", "")
        .succeeds();
    let image = caulk.inspect("app:1");
    assert_eq!(image["env"], json!(["A=1", "B=11"]));
    assert_eq!(image["labels"], json!({"l": "1"}));
    assert_eq!(image["cmd"], json!(["/bin/sh", "-c", "new"]));
    assert_eq!(image["layers"][0], caulk.inspect("base:1")["layers"][0]);
    assert_eq!(caulk.paths("app:1"), ["etc/a", "etc/b"]);
}

#[test]
fn files_come_from_stages_and_images_and_unused_stages_are_skipped() {
    let caulk = Caulk::new();
    caulk.build("tools:1", "FROM scratch\nCOPY helm bin/", &[("helm", "helm")]);
    caulk.sources(&["a.yaml", "b.txt"]);
    let kubefile =
        "FROM scratch AS files\nCOPY a.yaml b.txt in/\nFROM absent:1 AS unused\nFROM scratch
COPY --from=files /in/*.yaml .\nCOPY --from=0 in all\nCOPY --from=tools:1 /bin/helm opt/";
    caulk.try_build(kubefile, "").succeeds();
    assert_eq!(caulk.paths("app:1"), ["a.yaml", "all/a.yaml", "all/b.txt", "opt/helm"]);
    assert_eq!(
        caulk.file("app:1", "opt/helm")["digest"],
        caulk.file("tools:1", "bin/helm")["digest"]
    );
    caulk.try_build(kubefile, "--target files").succeeds();
    assert_eq!(caulk.paths("app:1"), ["in/a.yaml", "in/b.txt"]);
    caulk.try_build(kubefile, "--target file").fails().says("did you mean `files`?");
}

#[test]
fn a_kubefile_gives_one_image_however_it_was_saved() {
    let caulk = Caulk::new();
    let clean = "FROM scratch\nENV A=\"é 1\" \\\n    B=2\nCMD [\"echo $(A)\"]\n";
    let expected = caulk.try_build(clean, "").succeeds().stdout;
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let backtick = format!("# escape=`\n{}", clean.replace('\\', "`"));
    let spaced = clean.replace('\n', " \t\n\n");
    for saved in [
        windows.as_bytes(),
        &utf16,
        clean.trim_end().as_bytes(),
        backtick.as_bytes(),
        spaced.as_bytes(),
    ] {
        caulk.write("src/Kubefile", saved);
        assert_eq!(caulk.run("build -t app:1 src").succeeds().stdout, expected);
    }
    caulk.try_build(&clean.replace('\n', "\r"), "").fails().says("carriage return");
}

#[test]
fn a_dockerfile_is_found_and_another_file_can_be_named() {
    let caulk = Caulk::new();
    caulk.run("build -t app:1").fails().says("holds no Kubefile");
    caulk.write("Dockerfile", "FROM scratch\nENV FROM=dockerfile");
    caulk.write("other/file", "FROM scratch\nENV FROM=other");
    caulk.run("build -t a:1").succeeds();
    caulk.run("build -t b:1 -t c:1 -f other/file .").succeeds();
    assert_eq!(caulk.inspect("a:1")["env"], json!(["FROM=dockerfile"]));
    assert_eq!(caulk.inspect("c:1")["env"], json!(["FROM=other"]));
}

#[test]
fn what_cannot_be_built_is_refused_by_name_and_line() {
    let cases = [
        ("RUN make", "RUN is not supported"),
        ("RUN make", "COPY its result"),
        ("ONBUILD COPY . .", "ONBUILD is not supported"),
        ("HEALTHCHECK NONE", "HEALTHCHECK is not supported"),
        ("SHELL [\"zsh\"]", "SHELL is not supported"),
        ("COPPY . .", "did you mean `COPY`?"),
        ("COPY --parents a b", "--parents is not supported"),
        ("COPY <<END a\ntext\nEND", "here-document"),
        ("COPY --chmod=u+x Kubefile .", "octal"),
        ("COPY Kubefile", "needs a source and a destination"),
        ("CMD", "has nothing after it"),
        ("CMD ['one', 'two']", "not valid JSON"),
        ("CMD [\"one\",]", "not valid JSON"),
        ("CMD [“one”]", "not valid JSON"),
        ("ENV A", "`A` has no value"),
        ("ENV A=two words", "`words` has no value"),
        ("ENV A = 1", "space between"),
        ("ENV A=\"open", "never closed"),
        ("ENV A=${B#x}", "`#` after `${B` is not supported"),
        ("ENV A=${B:?give it}", "B is required: give it"),
        ("FROM absent:1", "absent:1 is not in the store"),
    ];
    let caulk = Caulk::new();
    for (line, message) in cases {
        caulk
            .try_build(&format!("FROM scratch\n{line}"), "")
            .fails()
            .says(message)
            .says("Kubefile:2");
    }
    caulk.try_build("", "").fails().says("must start with FROM");
    caulk.try_build("COPY . .", "").fails().says("must start with FROM");
    caulk
        .try_build("FROM scratch\nLABEL sealos.io.type=rootf", "")
        .fails()
        .says("did you mean `rootfs`?");
    assert_eq!(caulk.snapshot(), []);
}

#[test]
fn input_that_would_grow_without_bound_is_refused() {
    let caulk = Caulk::new();
    let doubling = format!("FROM scratch\nENV A=x\n{}", "ENV A=$A$A\n".repeat(80));
    caulk.try_build(&doubling, "").fails().says("CAULK_MAX_FILE_BYTES");
    caulk
        .try_build(&format!("FROM scratch\nENV A={}", "${A:-".repeat(100_000)), "")
        .fails()
        .says("nested");
    caulk.try_build(&"FROM scratch\n".repeat(101), "").fails().says("CAULK_MAX_INCLUDES");
}
