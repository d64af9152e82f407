//! `caulk init`, whose files must build and plan as they are.

use serde_json::Value;

use crate::operator::Operator;

const MANIFEST: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

/// Builds what `init` has written in `folder`, and returns the whole plan.
fn plan_of(operator: &Operator, folder: &str, image: &str) -> String {
    operator.run(&["build", "--save-image=false", "-t", image, folder]);
    let outcome =
        operator.try_run(&["plan", "--offline", "-v", "-f", &format!("{folder}/Clusterfile")]);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    outcome.stdout
}

#[test]
fn each_chart_and_folder_of_manifests_becomes_an_app() {
    let operator = Operator::new();
    for (path, text) in [
        ("charts/web/Chart.yaml", CHART),
        ("charts/web/templates/a.yaml", "apiVersion: v1\nkind: {{ .Values.kind }}"),
        ("db/$a b.yaml", MANIFEST),
        ("db/README.md", ""),
        ("db/values.yaml", "size: 1"),
        ("edge/web/kustomization.yaml", "resources: [a.yaml]"),
        ("edge/web/a.yaml", &MANIFEST.replace("name: a", "name: b")),
        (".github/a.yaml", MANIFEST),
        ("site.yaml", "apiVersion: caulk/v1\nkind: Cluster\n"),
    ] {
        operator.write(&format!("My_Shop/{path}"), text);
    }
    operator.run(&["init", "My_Shop"]);
    assert_eq!(
        operator.read("My_Shop/Kubefile"),
        "FROM scratch\n\n\
         APP web local://charts/web\n\
         APP db 'local://db/$a b.yaml'\n\
         APP web-2 local://edge/web\n\n\
         # The apps are launched in this order.\n\
         LAUNCH [\"web\", \"db\", \"web-2\"]\n"
    );
    let plan = plan_of(&operator, "My_Shop", "my-shop:0.1.0");
    for line in ["helm upgrade web", "$a b.yaml", "kustomization.built"] {
        assert!(plan.contains(line), "{line} is not in {plan}");
    }
}

#[test]
fn a_chart_at_the_top_leaves_the_clusterfile_and_ignored_files_out_of_its_image() {
    let operator = Operator::new();
    for (path, text) in
        [("Chart.yaml", CHART), (".git/config", ""), ("private", ""), (".dockerignore", "private")]
    {
        operator.write(&format!("web/{path}"), text);
    }
    operator.run(&["init", "web", "-t", "web:7"]);
    plan_of(&operator, "web", "web:7");
    let files = operator.run(&["inspect", "web:7", "--files"]);
    assert!(files.contains("Chart.yaml"), "{files}");
    assert!(["Clusterfile", ".git/", "private"].iter().all(|it| !files.contains(it)), "{files}");
}

#[test]
fn the_settings_in_comments_are_right_once_they_are_used() {
    let operator = Operator::new();
    operator.write("shop/web/Chart.yaml", CHART);
    operator.write("shop/db/a.yaml", MANIFEST);
    operator.write("shop/all/helmfile.yaml", "releases: []");
    operator.write("shop/site/overlays/north/kustomization.yaml", "resources: []");
    operator.run(&["init", "shop"]);
    let uncommented = |line: &str| match line.split_once("# ") {
        Some((indent, rest))
            if !rest.starts_with(char::is_uppercase) && !rest.ends_with('.')
                || rest.starts_with("launch") =>
        {
            format!("{indent}{rest}\n")
        }
        _ => format!("{line}\n"),
    };
    let text: String = operator.read("shop/Clusterfile").lines().map(uncommented).collect();
    operator.write("used", text);
    let printed = operator.run(&["config", "-f", "used", "-o", "json"]);
    let spec = &serde_json::from_str::<Value>(&printed).expect("JSON")["spec"];
    assert_eq!(spec["hosts"][1]["ips"][1], "192.0.2.4");
    assert_eq!(spec["image"][0]["name"], "kubernetes:1.34.3");
    assert_eq!(spec["registry"]["externalRegistry"]["domain"], "registry.example.com");
    assert_eq!(spec["apps"][2]["launch"]["kube"][0]["directory"], "overlays/NAME");
    assert_eq!(spec["apps"][3]["launch"]["helm"]["namespace"], "web");
}

#[test]
fn nothing_is_written_over_a_file_or_for_a_folder_with_no_app() {
    let operator = Operator::new();
    operator.write("shop/README.md", "");
    assert!(operator.try_run(&["init", "shop"]).stderr.contains("no chart and no manifest"));
    operator.write("shop/a.yaml", MANIFEST);
    operator.write("shop/Clusterfile", "mine");
    assert_eq!(operator.try_run(&["init", "shop"]).code, Some(1));
    assert!(
        operator.read("shop/Clusterfile") == "mine" && !operator.path("shop/Kubefile").exists()
    );
    operator.run(&["init", "shop", "--force"]);
    assert!(plan_of(&operator, "shop", "shop:0.1.0").contains("a.yaml"));
}
