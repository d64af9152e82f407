//! The bill of materials.

use std::path::Path;

use caulk_e2e::{Caulk, Outcome, tool};
use caulk_image::{Digest, Platform};
use serde_json::Value;

use crate::desk::Desk;

const SCRIPT: &str = "#!/bin/sh\necho up\n";

/// Its `shop:1` has charts, programs, and the container image `web:1` with one Debian package.
/// Returns that container image's digest too.
fn stocked_desk() -> (Desk, String) {
    let desk = Desk::new();
    let status =
        "Package: zlib1g\nStatus: install ok installed\nArchitecture: all\nVersion: 1.3.1-1\n";
    desk.write("web/Kubefile", "FROM scratch\nCOPY status var/lib/dpkg/status");
    desk.write("web/status", status);
    let container = desk.run("build -t registry.example/team/web:1 web").succeeds().stdout;

    desk.write(
        "shop/Kubefile",
        "FROM scratch\nCOPY . .\nCOPY up.sh gone\nCOPY Kubefile gone\nCMD [\"true\"]",
    );
    desk.write("shop/imageList", "registry.example/team/web:1\n");
    desk.write("shop/up.sh", SCRIPT);
    desk.write("shop/bin/tool", desk.read("amd64"));
    desk.write("shop/lib/front/Chart.yaml", "name: front\r\nversion: 1.10\r\n");
    desk.write("shop/lib/notes.tgz", "no archive");
    desk.write("db/Chart.yaml", "name: db\nversion: 2.0.0\n");
    let link =
        "shop/registry/docker/registry/v2/repositories/team/old/_manifests/tags/3/current/link";
    desk.write(link, Digest::of(b"old").to_string());
    desk.shell("mkdir shop/lib/front/charts; tar -czf shop/lib/front/charts/db-2.0.0.tgz db")
        .succeeds();
    desk.run("build -t shop:1 shop").succeeds();
    (desk, container.trim().to_owned())
}

/// The components of one kind, each as its name and version.
fn of_kind(bom: &Value, kind: &str) -> Vec<String> {
    let is_of_kind = |component: &&Value| {
        let mut properties = component["properties"].as_array().expect("properties").iter();
        properties.any(|it| it["name"] == "caulk:kind" && it["value"] == kind)
    };
    let words = |it: &Value| {
        [&it["name"], &it["version"]]
            .map(Value::as_str)
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    };
    bom["components"].as_array().expect("components").iter().filter(is_of_kind).map(words).collect()
}

#[test]
fn it_names_images_charts_and_programs_even_those_that_an_update_leaves_out() {
    let (desk, container) = stocked_desk();
    desk.create("-o site.tar").succeeds();
    let printed = desk.run("bundle sbom site.tar").succeeds();
    let purl = format!(
        "pkg:oci/web@{}?repository_url=registry.example/team/web&tag=1",
        container.replace(':', "%3A")
    );
    let bom = printed.prints(&purl).prints(Digest::of(SCRIPT.as_bytes()).hex()).json();
    assert_eq!(of_kind(&bom, "image"), ["docker.io/library/shop 1"]);
    assert_eq!(of_kind(&bom, "container"), ["docker.io/team/old 3", "registry.example/team/web 1"]);
    assert_eq!(of_kind(&bom, "chart"), ["front 1.10", "db 2.0.0"]);
    assert_eq!(of_kind(&bom, "program"), ["caulk", "tool", "up.sh"]);

    let officer = Caulk::new();
    desk.create("-o update.tar --since site.tar").succeeds();
    desk.carry("update.tar", &officer);
    assert_eq!(
        officer.run("bundle sbom update.tar").succeeds().json()["components"],
        bom["components"]
    );
    desk.shell("sed 's/echo up/echo no/' site.tar > altered.tar").succeeds();
    assert_eq!(desk.run("bundle sbom altered.tar").fails().says("was altered").stdout, "");
}

#[test]
fn the_real_syft_adds_each_images_packages_and_reads_the_result() {
    let (desk, container) = stocked_desk();
    let syft = tool("syft/bin/syft");
    let create = |path: &Path| {
        let native = Platform::native();
        let words =
            format!("bundle create --sbom -o site.tar --binary {native}={}", native.architecture());
        Outcome::of(desk.command(&words).env("PATH", path))
    };
    create(&desk.home()).fails().says("--sbom needs syft");
    create(syft.parent().unwrap()).succeeds();

    let printed = desk.run("bundle sbom site.tar").succeeds();
    let bom = printed.json();
    assert_eq!(of_kind(&bom, "package"), ["zlib1g 1.3.1-1"]);
    let dependencies = bom["dependencies"].as_array().unwrap();
    let holder = dependencies
        .iter()
        .find(|it| it["ref"] == format!("registry.example/team/web:1@{container}"));
    let package = bom["components"].as_array().unwrap().iter().find(|it| it["name"] == "zlib1g");
    assert_eq!(holder.unwrap()["dependsOn"][0], package.unwrap()["bom-ref"]);

    desk.write("site.cdx.json", printed.stdout);
    let convert = format!(
        "SYFT_CHECK_FOR_APP_UPDATE=false '{}' convert site.cdx.json -o table",
        syft.display()
    );
    desk.shell(&convert).succeeds().prints("zlib1g");
}
