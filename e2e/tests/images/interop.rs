//! Images that go to skopeo and docker and come back.

use std::process::Command;

use caulk_e2e::{Caulk, Outcome};
use serde_json::{Value, json};

use crate::operator::{Operator, digest_of};

const KUBEFILE: &str = "FROM scratch\nENV A=1\nLABEL sealos.io.type=patch\nCOPY d d\nAPP web local://d/run.sh\nLAUNCH web";

fn with_image(name: &str) -> Caulk {
    let caulk = Caulk::new();
    caulk.write("src/d/run.sh", "#!/bin/sh\n");
    caulk.link("src/d/link", "run.sh");
    caulk.try_build(KUBEFILE, &format!("-t {name}")).succeeds();
    caulk
}

/// All that caulk acts on. Other tools are free to recompress layers, which changes digests.
fn meaning(caulk: &Caulk, image: &str) -> Value {
    let details = caulk.inspect(image);
    ["platforms", "type", "env", "labels", "apps", "launchApps", "files"]
        .map(|key| details[key].clone())
        .into()
}

#[track_caller]
fn run(caulk: &Caulk, program: &str, words: &str) -> Outcome {
    Outcome::of(Command::new(program).args(words.split_whitespace()).current_dir(caulk.home()))
        .succeeds()
}

/// A name in the shared docker daemon that is this test's own, and is removed after it.
struct DockerName(String);

impl DockerName {
    fn new(purpose: &str) -> Self {
        Self(format!("caulk-e2e-{purpose}:{}", std::process::id()))
    }
}

impl Drop for DockerName {
    fn drop(&mut self) {
        Command::new("docker").args(["rmi", &self.0]).output().ok();
    }
}

#[test]
fn skopeo_and_caulk_read_each_others_archives() {
    let caulk = with_image("app:1");
    caulk.run("save -o ours.tar app:1").succeeds();
    let cases = [
        ("oci-archive:ours.tar", "oci-archive:theirs.tar:back:1", ""),
        (
            "oci-archive:ours.tar:app:1",
            "oci-archive:theirs.tar:back:1",
            "--dest-compress-format zstd",
        ),
        ("oci-archive:ours.tar", "docker-archive:theirs.tar:back:1", ""),
        ("docker-archive:ours.tar", "oci-archive:theirs.tar:back:1", ""),
    ];
    for (source, destination, flags) in cases {
        run(&caulk, "rm", "-f theirs.tar");
        run(&caulk, "skopeo", &format!("copy {flags} {source} {destination}"));
        let site = Caulk::new();
        site.write("theirs.tar", caulk.read("theirs.tar"));
        site.run("load -i theirs.tar").succeeds();
        assert_eq!(meaning(&site, "back:1"), meaning(&caulk, "app:1"), "{source} {destination}");
    }
}

#[test]
fn an_archive_that_skopeo_made_runs() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    caulk.build("app:1", "FROM scratch\nCOPY go .\nCMD ./go", &[("go", "#!/bin/sh\necho it ran")]);
    caulk.run("save -o ours.tar app:1").succeeds();
    run(&caulk, "skopeo", "copy oci-archive:ours.tar oci-archive:theirs.tar:app:1");
    site.write("theirs.tar", caulk.read("theirs.tar"));
    site.run("run theirs.tar").succeeds().says("it ran");
}

#[test]
fn skopeo_copies_every_platform_straight_from_the_store() {
    let caulk = with_image("app:1");
    caulk.try_build(KUBEFILE, "--platform linux/amd64,linux/arm64").succeeds();
    let store = caulk.state().join("images");
    run(
        &caulk,
        "skopeo",
        &format!("copy --all oci:{}:app:1 oci-archive:theirs.tar:back:1", store.display()),
    );
    caulk.run("load -i theirs.tar").succeeds();
    assert_eq!(caulk.inspect("back:1")["platforms"], json!(["linux/amd64", "linux/arm64"]));
    assert_eq!(meaning(&caulk, "back:1"), meaning(&caulk, "app:1"));
}

#[test]
fn docker_loads_what_caulk_saves_and_gives_it_back() {
    let name = DockerName::new("trip");
    let (name, site) = (name.0.as_str(), Caulk::new());
    let caulk = with_image(name);
    caulk.run(&format!("save -o ours.tar.gz {name}")).succeeds();
    run(&caulk, "docker", "load -i ours.tar.gz").prints(name);
    run(&site, "docker", &format!("save -o theirs.tar {name}"));
    site.run("load -i theirs.tar").succeeds();
    assert_eq!(meaning(&site, name), meaning(&caulk, name));
}

#[test]
fn docker_and_caulk_build_the_same_dockerfile_alike() {
    let (stage, name) = (DockerName::new("stage"), DockerName::new("build"));
    let (name, caulk) = (name.0.as_str(), Caulk::new());
    caulk.sources(&["a.yaml", "b.yaml", "d/x.log", "d/keep.log", "d/sub/y", "tmp/z"]);
    caulk.write("src/d/run", "#!/bin/sh\n");
    caulk.link("src/d/link", "sub/y");
    caulk.write("src/.dockerignore", "**/*.log\n!d/keep.log\ntmp\n");
    caulk.shell("chmod 700 src/d src/d/sub && tar -C src -czf src/d.tgz d/sub").succeeds();
    let dockerfile = r#"FROM scratch AS first
COPY . /all
FROM scratch
ARG V=7
ENV A="x  y" B='$V' C=${V:-no}${U:-"de fault"} D=a\ b\$V E="\"q\" \n"
ENV OLD one  "two"
LABEL "a.b/c"=$C
COPY --from=first /all/d kept
WORKDIR /w
COPY *.yaml ./
COPY a.yaml renamed
ADD d.tgz /unpacked/
ENTRYPOINT ["run"]
CMD ["$(A)", "b c"]"#;
    caulk.try_build(dockerfile, "").succeeds();
    // The first stage is named so that it is removed too.
    for flags in [format!("-t {} --target first", stage.0), format!("-t {name}")] {
        run(&caulk, "docker", &format!("build --force-rm {flags} -f src/Kubefile src"));
    }
    run(&caulk, "docker", &format!("save -o theirs.tar {name}"));
    caulk.run("load -i theirs.tar").succeeds();

    let (ours, mut theirs) = (caulk.inspect("app:1"), caulk.inspect(name));
    theirs["env"]
        .as_array_mut()
        .unwrap()
        .retain(|item| !item.as_str().unwrap().starts_with("PATH="));
    for key in ["env", "labels", "entrypoint", "cmd", "files"] {
        assert_eq!(ours[key], theirs[key], "{key}");
    }
    assert_eq!(caulk.file(name, "w/renamed")["digest"], digest_of("a.yaml"));
}
