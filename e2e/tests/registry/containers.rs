//! Container images that ride along with a build.

use caulk_e2e::{Caulk, Outcome, Registry, tool};

use crate::operator::{BOTH_PLATFORMS, Operator, foreign_platform};

const KUBEFILE: (&str, &str) = ("Kubefile", "FROM scratch\nCOPY registry registry\nCMD true");

fn chart(folder: &str, image: &str) -> [(String, String); 3] {
    [
        (
            "Chart.yaml",
            "apiVersion: v2\nname: web\nversion: 1.0.0\nkubeVersion: '>=1.30.0'".to_owned(),
        ),
        ("values.yaml", format!("name: {image}")),
        (
            "templates/pod.yaml",
            "kind: Pod\nimage: {{ required \"no name\" .Values.name }}".to_owned(),
        ),
    ]
    .map(|(name, text)| (format!("src/{folder}/{name}"), text))
}

fn build_with_helm(caulk: &Caulk, helm: &str) -> Outcome {
    let path = tool(helm).parent().expect("its folder").display().to_string();
    caulk.run_in(&[("PATH", &path)], "build -t app:1 src")
}

#[test]
fn manifests_and_lists_name_them_and_they_travel_with_the_image() {
    let (caulk, builder, site) = (Caulk::new(), Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    let publish = |name: &str, flags| {
        caulk.image("new:1", flags, name);
        caulk.line(&format!("push new:1 {hub}/{name}"))
    };
    let [web, tool] = ["web:1", "tool:1"].map(|name| publish(name, ""));
    let (pinned, wide) = (publish("db:1", BOTH_PLATFORMS), publish("wide:1", BOTH_PLATFORMS));
    caulk.image(&format!("{hub}/db:1"), "", "the tag has moved");
    caulk.run(&format!("push {hub}/db:1")).succeeds();

    let pod =
        format!("containers:\r\n- image: {hub}/web:1\r\n- {{image: \"{hub}/db:1@{pinned}\"}}\r\n");
    let list = format!("\u{feff}# tools\r\n{hub}/tool:1\r\n\r\n{hub}/wide:1");
    let files = [
        KUBEFILE,
        ("manifests/a/pod.yaml", &pod),
        ("images/shim/tools", &list),
        (".dockerignore", "images"),
    ];
    let built = builder.build_app("", &files).succeeds();
    let built =
        built.says(&format!("Found {hub}/web:1 ({}) in manifests/a/pod.yaml:2", &web[7..19]));
    assert_eq!(builder.names(), "app:1");
    assert_eq!(builder.build_app("", &[]).stdout, built.stdout);

    let elsewhere = site.debian_registry();
    builder.run(&format!("push app:1 {elsewhere}/app:1")).succeeds().prints(&built.stdout);
    drop(hub);
    site.run(&format!("pull {elsewhere}/app:1")).succeeds();
    site.run(&format!("run {elsewhere}/app:1")).fails().says("which nothing would serve");
    site.run(&format!("run {elsewhere}/app:1 --direct-pulls")).succeeds();
    let served = Registry::caulk(&site, "");
    for (name, digest) in [
        ("web:1".to_owned(), &web),
        ("tool:1".to_owned(), &tool),
        (format!("db@{pinned}"), &pinned),
    ] {
        assert_eq!(Caulk::new().line(&format!("pull --all-platforms {served}/{name}")), *digest);
    }
    let narrowed = caulk.manifest_in_registry(&format!("{served}/wide:1"));
    assert!(narrowed["layers"].is_array(), "{wide} should be down to one platform: {narrowed}");
}

#[test]
fn every_one_that_cannot_be_had_fails_the_build_unless_it_is_left_out() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    let pod = format!("- image: {hub}/absent:1\n- image: short:1\n- image: {{{{ .Image }}}}");
    let failed = caulk.build_app("", &[KUBEFILE, ("manifests/pod.yaml.tmpl", &pod)]).fails();
    failed
        .says(&format!("tmpl:1: cannot get the container image {hub}/absent:1"))
        .says("tmpl:2")
        .says("CAULK_DEFAULT_REGISTRY");
    assert_eq!(caulk.names(), "");
    caulk.build_app("--save-image=false", &[]).succeeds().never_says("warning");

    let ignored = format!("docker.io/library/short:1\r\n{hub}/*");
    caulk
        .build_app("", &[(".sealignore", &ignored)])
        .succeeds()
        .says("`{{ .Image }}` is no image name");
    caulk
        .build_app("", &[("images/shim/list", "ok:1\nNot A Name")])
        .fails()
        .says("images/shim/list:2");
    caulk.build_app("", &[("images/shim/list", "app:1")]).fails().says("the image being built");
}

#[test]
fn each_platform_of_the_build_must_be_there() {
    let caulk = Caulk::new();
    caulk.image("web:1", &format!("--platform {}", foreign_platform()), "one");
    let files = [KUBEFILE, ("manifests/pod.yaml", "image: web:1")];
    caulk
        .build_app(BOTH_PLATFORMS, &files)
        .fails()
        .says(&format!("is for {}, not for", foreign_platform()));
    caulk.image("web:1", BOTH_PLATFORMS, "one");
    caulk.build_app(BOTH_PLATFORMS, &[]).succeeds();
    let (hub, site) = (Registry::caulk(&caulk, ""), Caulk::new());
    caulk.run("rmi web:1").succeeds();
    site.run(&format!("pull {BOTH_PLATFORMS} {hub}/web:1")).succeeds();
}

#[test]
fn charts_are_rendered_by_helm_with_their_values() {
    let caulk = Caulk::new();
    caulk.image("default:1", "-t chosen:1 -t of-app:1", "one");
    let files = chart("charts/folder", "default:1").into_iter().chain(chart("web", "of-app:1"));
    files.for_each(|(name, text)| _ = caulk.write(&name, text));
    caulk.write("src/Kubefile", "FROM scratch\nCOPY charts charts\nAPP web local://web");
    caulk
        .run_in(&[("PATH", "/nowhere")], "build -t app:1 src")
        .fails()
        .says("charts/folder: helm is not in PATH");
    for helm in ["helm3/bin/helm", "helm4/bin/helm"] {
        build_with_helm(&caulk, helm)
            .succeeds()
            .says("default:1")
            .says("of-app:1")
            .says("in application/apps/web");
    }

    caulk.shell("cd src/charts; tar czf web-1.0.0.tgz folder; rm -r folder").succeeds();
    caulk.write("src/charts/web.values.yaml", "name: chosen:1");
    build_with_helm(&caulk, "helm3/bin/helm").succeeds().says("chosen:1").never_says("default:1");
    caulk.write("src/charts/web.values.yaml", "name: null");
    build_with_helm(&caulk, "helm3/bin/helm")
        .fails()
        .says("no name")
        .says("charts/web.values.yaml");
}

#[test]
fn archives_are_taken_from_the_list_of_them() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let digest = caulk.image("built:1", "", "one");
    site.write("src/images/skopeo/tar.txt", "oci-archive:web.tar@a.test/web:7\n");
    site.build_app("", &[KUBEFILE]).fails().says("there is no images/skopeo/web.tar");
    caulk
        .run(&format!("save -o {}/src/images/skopeo/web.tar built:1", site.home().display()))
        .succeeds();
    site.build_app("", &[]).succeeds().says("a.test/web:7");
    site.run("tag app:1 base:1").succeeds();
    site.shell("rm -r src").succeeds();
    site.build_app("", &[("Kubefile", "FROM base:1\nENV A=1")]).succeeds();
    site.run("rmi base:1").succeeds();
    let hub = Registry::caulk(&site, "");
    assert_eq!(site.digest_in_registry(&format!("{hub}/web:7")), digest);
}

#[test]
fn a_kustomization_names_those_of_its_output() {
    let caulk = Caulk::new();
    ["web:2", "tool:1"].iter().for_each(|name| _ = caulk.image(name, "", name));
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: placeholder}]}}";
    let files = [
        ("Kubefile", "FROM scratch\nAPP web local://web"),
        ("web/base/kustomization.yaml", "resources: [pod.yaml]"),
        ("web/base/pod.yaml", pod),
        (
            "web/site/kustomization.yaml",
            "resources: [../base]\nimages: [{name: placeholder, newName: web, newTag: '2'}]",
        ),
        ("web/broken/kustomization.yaml", "resources: [made-later.yaml]"),
        ("web/broken/job.yaml", "image: tool:1"),
    ];
    let built = caulk.build_app("", &files).succeeds().never_says("placeholder");
    built.says("web:2").says("site/kustomization.yaml").says("tool:1").says("does not build");
}

#[test]
fn a_name_is_found_wherever_it_stands_and_only_a_certain_one_fails_the_build() {
    let caulk = Caulk::new();
    let names = ["env", "flag", "map", "custom", "volume", "listed"].map(|it| format!("a/{it}:v1"));
    caulk.image("operator:1", &names.each_ref().map(|it| format!("-t {it}")).join(" "), "one");
    let objects = "
kind: Pod
spec:
  containers:
    - image: operator:1
      args: [--reloader=a/flag:v1, --spare=a/spare:v1]
      env: [{name: AGENT_IMAGE, value: '{{ .Values.agent }}'}]
    - image: auto
  volumes: [{image: {reference: a/volume:v1}}]
---
kind: ConfigMap
data:
  settings.toml: helper = 'a/map:v1'
  hook.js: |
    return {
      image: chosen,
    }
---
kind: Database
spec: {imageName: a/custom:v1}
---
kind: Pod
metadata: {annotations: {helm.sh/hook: test}}
spec: {containers: [{image: a/probe:v1}]}
";
    let listing = "annotations:\n  helm.sh/images: |\n    - {name: a, image: 'a/listed:v1'}\n";
    caulk.write("src/Kubefile", "FROM scratch\nAPP web local://web");
    caulk.write(
        "src/web/Chart.yaml",
        format!("apiVersion: v2\nname: web\nversion: 1.0.0\n{listing}"),
    );
    caulk.write("src/web/templates/all.yaml", objects);
    caulk.write("src/web/values.yaml", "agent: a/env:v1");
    let built = build_with_helm(&caulk, "helm3/bin/helm").succeeds().never_says("chosen");
    built.says("a/spare:v1 may be").says("a/probe:v1 may be").says("`auto` is no image name");
    let details = caulk.run("inspect app:1").succeeds();
    names.iter().fold(details, |details, name| details.prints(name));

    caulk.write("src/web/values.yaml", "agent: a/absent:v1");
    build_with_helm(&caulk, "helm3/bin/helm").fails().says("the container image a/absent:v1");
}

#[test]
fn an_ignored_file_fails_no_build() {
    let caulk = Caulk::new();
    caulk.image("web:1", "-t kept:1", "one");
    chart("charts/web", "web:1").iter().for_each(|(name, text)| _ = caulk.write(name, text));
    for litter in ["manifests/._a.yaml", "charts/web/templates/._a.yaml", "images/shim/._list"] {
        caulk.write(&format!("src/{litter}"), b"\0\x05\x16\x07\0\x02\xb0");
    }
    caulk.write("src/charts/web/templates/draft.yaml", "{{ unfinished");
    caulk.write("src/manifests/draft.yaml", "- image: absent:1\n- image: kept:1");
    caulk.write("src/Kubefile", "FROM scratch\nCOPY . .");
    build_with_helm(&caulk, "helm3/bin/helm").fails().says("._a.yaml is not UTF-8");
    caulk.write("src/.dockerignore", "**/._*\n**/draft.yaml");
    let built = build_with_helm(&caulk, "helm3/bin/helm").succeeds().never_says("._");
    built.says("library/web:1 (").says("library/kept:1 (").says("absent:1 may be");
}
