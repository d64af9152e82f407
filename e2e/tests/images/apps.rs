//! sealer's instructions.

use caulk_e2e::Caulk;
use serde_json::json;

use crate::operator::{Operator, items};

fn with_apps() -> Caulk {
    let caulk = Caulk::new();
    caulk.sources(&[
        "chart/Chart.yaml",
        "chart/values.yaml",
        "chart/templates/a.yaml",
        "z.yaml",
        "install.sh",
    ]);
    caulk.sources(&["objects/a.yml", "objects/b.yaml.tmpl"]);
    caulk
}

#[test]
fn an_apps_type_follows_from_its_files() {
    let caulk = with_apps();
    let kubefile = r#"FROM scratch
APP chart local://chart
APP objects local://z.yaml local://objects
APP script local://install.sh
APP mixed local://install.sh local://z.yaml
APPCMDS mixed ["sh", "install.sh $(A)"]
APPENV objects A=1 B="two words"
APPENV objects A=3
LAUNCH ["script", "mixed"]"#;
    caulk.try_build(kubefile, "").succeeds().never_says("warning");
    let image = caulk.inspect("app:1");
    let types: Vec<_> = items(&image["apps"]).iter().map(|app| app["type"].as_str()).collect();
    assert_eq!(types, [Some("helm"), Some("kube"), Some("shell"), None]);
    assert_eq!(image["apps"][1]["files"], json!(["z.yaml", "a.yml", "b.yaml"]));
    assert_eq!(image["apps"][1]["env"], json!(["A=3", "B=two words"]));
    assert_eq!(image["apps"][3]["cmds"], json!(["sh", "install.sh $(A)"]));
    assert_eq!(image["launchApps"], json!(["script", "mixed"]));
    assert_eq!(image["type"], "application");
    for path in ["chart/templates/a.yaml", "objects/b.yaml.tmpl", "mixed/install.sh"] {
        assert_eq!(caulk.file("app:1", &format!("application/apps/{path}"))["type"], "file");
    }
}

#[test]
fn cni_csi_and_kubeversion_become_labels() {
    let caulk = with_apps();
    let kubefile = "FROM scratch\nCNI net local://z.yaml\nCSI disk local://chart\nKUBEVERSION >=1.24\nLAUNCH net disk";
    caulk.try_build(kubefile, "--type kube-installer").succeeds();
    let image = caulk.inspect("app:1");
    let labels = json!({"app.alpha.sealer.io/supported-kube-version": ">=1.24",
        "cluster.alpha.sealer.io/kube-cni-net": "true", "cluster.alpha.sealer.io/kube-csi-disk": "true"});
    assert_eq!(image["labels"], labels);
    assert_eq!(image["launchApps"], json!(["net", "disk"]));
    assert_eq!(image["type"], "kube-installer");
}

#[test]
fn the_type_that_is_asked_for_beats_a_sealos_label() {
    let caulk = with_apps();
    caulk
        .try_build("FROM scratch\nLABEL sealos.io.type=rootfs", "--type kube-installer")
        .succeeds();
    assert_eq!(caulk.inspect("app:1")["type"], "kube-installer");
}

#[test]
fn apps_are_inherited_and_a_new_launch_replaces_the_bases() {
    let caulk = with_apps();
    caulk
        .try_build("FROM scratch\nENV A=1\nAPP one local://z.yaml\nLAUNCH one", "-t base:1")
        .succeeds();
    let derived = |instructions: &str| {
        caulk.try_build(&format!("FROM base:1\n{instructions}"), "").succeeds();
        let image = caulk.inspect("app:1");
        json!([image["launchApps"], image["launchCmds"], image["cmd"]])
    };
    assert_eq!(derived("APP two local://chart\nLAUNCH two one"), json!([["two", "one"], [], []]));
    assert_eq!(derived("CMDS [\"a b\", \"c\"]"), json!([null, ["a b", "c"], []]));
    assert_eq!(derived("CMD [\"a\"]"), json!([null, [], ["a"]]));
    assert_eq!(derived("LAUNCH [\"\"]"), json!([[], [], []]));
    assert_eq!(derived("ENV A=2"), json!([["one"], [], []]));
    assert_eq!(caulk.inspect("app:1")["env"], json!(["A=2"]));
}

#[test]
fn mistakes_about_apps_are_named() {
    let cases = [
        ("LAUNCH wbe", "did you mean `web`?"),
        ("APPENV db A=1", "no APP above is named `db`"),
        ("APPCMDS db [\"x\"]", "no APP above is named `db`"),
        ("APPCMDS web", "has no command"),
        ("APP db", "has no files"),
        ("APP local://z.yaml", "cannot be the name"),
        ("APP .. local://z.yaml", "cannot be the name"),
        ("APP db local://../z.yaml", "outside the build folder"),
        ("LAUNCH web\nLAUNCH web", "LAUNCH and LAUNCH both"),
        ("CMD x\nLAUNCH web", "LAUNCH and CMD both"),
        ("CMDS [\"x\"]\nLAUNCH web", "LAUNCH and CMDS both"),
    ];
    let caulk = with_apps();
    for (instructions, message) in cases {
        let kubefile = format!("FROM scratch\nAPP web local://z.yaml\n{instructions}");
        caulk.try_build(&kubefile, "").fails().says(message).says("Kubefile:");
    }
    let untyped = "FROM scratch\nAPP mixed local://z.yaml local://install.sh\nLAUNCH mixed";
    caulk.try_build(untyped, "").succeeds().says("do not tell how to launch it");
}
