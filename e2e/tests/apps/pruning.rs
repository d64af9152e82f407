//! What goes when an app no longer holds it, and what must stay.

use crate::cluster::{Cluster, WIDGET, WIDGET_DEFINITION, config_maps};

const ROLE: &str =
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: <ns>}";

/// Builds `shop:1` from apps, each with one manifest, and gives the spec that launches them.
fn shop(cluster: &Cluster, action: &str, apps: &[(&str, &str)]) -> String {
    let mut kubefile = String::new();
    let mut spec = "image: ['shop:1']\napps:\n".to_owned();
    let launch = format!("{{kube: [{{namespace: <ns>, action: {action}}}]}}");
    for (name, _) in apps {
        kubefile += &format!("APP {name} local://{name}.yaml\n");
        spec += &format!("  - {{appName: {name}, launch: {launch}}}\n");
    }
    let paths: Vec<_> = apps.iter().map(|(name, _)| format!("{name}.yaml")).collect();
    let files: Vec<_> = paths.iter().zip(apps).map(|(path, app)| (path.as_str(), app.1)).collect();
    cluster.build("shop:1", &kubefile, &files);
    spec
}

#[test]
fn an_upgrade_prunes_only_what_was_recorded() {
    let cluster = Cluster::start("prune-recorded");
    cluster.kubectl("create configmap theirs").succeeds();
    let spec = shop(&cluster, "apply", &[("web", &config_maps(&["kept", "old"]))]);
    cluster.apply(&spec).succeeds();

    let manifest = config_maps(&["kept", "new"]);
    cluster.build("shop:2", "APP web local://web.yaml", &[("web.yaml", &manifest)]);
    cluster.apply(&spec.replace("shop:1", "shop:2")).succeeds();
    assert_eq!(cluster.names("configmaps"), "kept new theirs");

    // The name is no longer the app's.
    cluster.kubectl("create configmap old").succeeds();
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "old theirs");
}

#[test]
fn a_cluster_scoped_object_survives_a_change_of_namespace() {
    let cluster = Cluster::start("prune-scope");
    cluster.kubectl("create namespace <ns>-b").succeeds();
    let spec =
        shop(&cluster, "apply", &[("web", &format!("{ROLE}\n---\n{}", config_maps(&["a"])))]);
    cluster.apply(&spec).succeeds();
    let role = cluster.uid("clusterrole/<ns>");

    cluster.apply(&spec.replace("<ns>", "<ns>-b")).succeeds();
    assert_eq!(cluster.uid("clusterrole/<ns>"), role);
    assert_eq!([cluster.names("configmaps"), cluster.names("configmaps -n <ns>-b")], ["", "a"]);

    cluster.run("uninstall shop --yes").succeeds();
    assert!(cluster.find("clusterrole/<ns>").is_null());
}

#[test]
fn a_shared_object_goes_with_its_last_holder() {
    let cluster = Cluster::start("prune-shared");
    let apps = [("db", &*config_maps(&["db", "shared"])), ("web", &config_maps(&["shared"]))];
    cluster.apply(&shop(&cluster, "apply", &apps)).succeeds();

    cluster.run("uninstall --app db --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "shared");
    cluster.run("uninstall --app web --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

fn objects_survive_moves(cluster: &Cluster, action: &str) {
    let uids = || ["configmap/a", "configmap/b"].map(|object| cluster.uid(object));
    let (a, b) = (config_maps(&["a"]), config_maps(&["b"]));
    cluster.apply(&shop(cluster, action, &[("db", &a), ("web", &b)])).succeeds();
    let before = uids();

    cluster.apply(&shop(cluster, action, &[("db", &b), ("web", &a)])).succeeds();
    assert_eq!(uids(), before, "swapped");

    cluster.apply_yes(&shop(cluster, action, &[("all", &config_maps(&["a", "b"]))])).succeeds();
    assert_eq!(uids(), before, "taken over from deleted apps");

    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn applied_objects_survive_moves_between_apps() {
    objects_survive_moves(&Cluster::start("moved-applied"), "apply");
}

#[test]
fn created_objects_survive_moves_between_apps() {
    objects_survive_moves(&Cluster::start("moved-created"), "create");
}

#[test]
fn a_namespace_or_kind_stays_while_another_app_needs_it() {
    let cluster = Cluster::start("prune-needed");
    let namespace = |name| format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}}}");
    let base = [&namespace("<ns>"), &namespace("kube-public"), WIDGET_DEFINITION].join("\n---\n");
    cluster.apply(&shop(&cluster, "apply", &[("base", &base), ("web", WIDGET)])).succeeds();

    cluster.run("uninstall --app base --yes").succeeds().says("Namespace prune-needed stays");
    assert_eq!(cluster.get("namespace/<ns>")["status"]["phase"], "Active");
    assert!(cluster.get("crd/widgets.<ns>.test")["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(cluster.names("widgets.<ns>.test"), "knob");
}
