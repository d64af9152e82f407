//! Deleting apps: in which order, after which answer, and by which means.

use caulk_e2e::{Helm, Site};

use crate::cluster::{CHART, Cluster, app_states, config_maps};

/// A site whose image `shop:1` holds three apps, each with the probe as its one file.
fn site_with_apps() -> Site {
    let site = Site::start(1);
    let apps = ["db", "api", "web"].map(|name| format!("APP {name} local://probe\n"));
    site.image("shop:1", &format!("{}LAUNCH [\"db\"]", apps.concat()));
    site
}

fn spec_of(names: &[&str]) -> String {
    let app = |name| {
        format!(
            "  - appName: {name}
    env: [WHO={name}]
    launch: {{cmds: [./probe up $(WHO)]}}
    delete: {{cmds: [./probe down $(WHO)]}}\n"
        )
    };
    format!("image: ['shop:1']\napps:\n{}", names.iter().map(app).collect::<String>())
}

fn launched_site() -> Site {
    let site = site_with_apps();
    site.apply(&spec_of(&["db", "api", "web"])).succeeds();
    assert_eq!(site[0].ran(), "up db; up api; up web");
    site
}

#[test]
fn uninstall_runs_delete_commands_in_reverse_order_after_a_yes() {
    let site = launched_site();
    site.run("uninstall shop").fails().says("app web, app api, app db").says("--yes");
    site.caulk.run_at_terminal("uninstall shop", "n\n").fails();
    assert_eq!(site[0].ran(), "");
    assert_eq!(app_states(&site), ["db succeeded", "api succeeded", "web succeeded"]);

    site.caulk.run_at_terminal("uninstall shop", "y\n").succeeds();
    assert_eq!(site[0].ran(), "down web; down api; down db");
    assert_eq!(app_states(&site), [""; 0]);
}

#[test]
fn one_app_is_deleted_from_its_folder_and_returns_with_the_file() {
    let site = launched_site();
    site.run("uninstall --app apj --yes").fails().says("api");

    site.run("uninstall --app api --yes").succeeds();
    let call = site[0].take_call();
    assert_eq!(call.arguments, ["down", "api"]);
    assert!(call.folder.ends_with("/application/apps/api"), "{call:?}");
    assert!(!site[0].exists(&call.folder), "its rendered files may hold secrets");
    assert_eq!(app_states(&site), ["db succeeded", "web succeeded"]);

    site.run("apply -f Clusterfile").succeeds();
    assert_eq!(site[0].ran(), "up api");
}

#[test]
fn apps_and_images_that_leave_the_file_are_deleted_after_a_yes() {
    let site = launched_site();
    site.apply(&spec_of(&["api"])).fails().says("app web, app db");
    assert_eq!(site[0].ran(), "");

    site.run("apply --yes").succeeds();
    assert_eq!(site[0].ran(), "down web; down db");
    site.run("apply").succeeds().says("Nothing to do");

    site.clusterfile("image: []");
    site.run("apply --yes").succeeds();
    assert_eq!(site[0].ran(), "down api");
}

#[test]
fn a_failed_deletion_stops_the_rest_and_is_resumed() {
    let site = launched_site();
    site[0].fail("down");
    site.run("uninstall shop --yes").fails().says("delete web");
    assert_eq!(site[0].ran(), "down web");
    assert_eq!(app_states(&site), ["db pending", "api pending", "web failed"]);

    site[0].release("down");
    site.run("uninstall shop --yes").succeeds();
    assert_eq!(site[0].ran(), "down web; down api; down db");
}

#[test]
fn what_run_launched_is_removed_by_delete_commands_given_later() {
    let site = Site::start(1);
    site.image("shop:1", "APP db local://probe\nAPPCMDS db [\"./probe up\"]\nLAUNCH [\"db\"]");
    site.run("run shop:1 <hosts>").succeeds();
    site.apply("image: ['shop:1']\napps: [{appName: db, delete: {cmds: [./probe down]}}]")
        .succeeds();
    site.run("uninstall shop --yes").succeeds();
    assert_eq!(site[0].ran(), "up; down");
}

#[test]
fn what_run_launched_is_removed_by_its_record() {
    let cluster = Cluster::with_helm("by-record", Helm::V3);
    let manifest = config_maps(&["db"]).replace("metadata:", "metadata:\n  namespace: <ns>");
    let files = [&CHART[..], &[("db.yaml", &manifest), ("seed.sh", "touch /srv/seeded")]].concat();
    let lines = "CSI db local://db.yaml\nCNI web local://web\nAPP seed local://seed.sh";
    cluster.build("shop:1", &format!("{lines}\nAPPENV web HELM_NAMESPACE=<ns>"), &files);
    cluster.run("run shop:1 <hosts>").succeeds();
    assert_eq!(cluster.names("configmaps"), "db web");
    let status = cluster.run("status").succeeds().stdout;
    let table = status.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows = "db shop kube succeeded healthy web shop helm succeeded healthy \
                seed shop shell succeeded unchecked";
    assert!(table.ends_with(rows), "{status}");

    cluster.run("uninstall shop --yes").succeeds().says("the app seed has no way to be removed");
    assert_eq!(cluster.names("configmaps,secrets"), "");
    assert!(cluster[0].exists("/srv/seeded"));
}

#[test]
fn what_has_already_gone_is_passed_over() {
    let cluster = Cluster::start("gone");
    let manifest = config_maps(&["a", "b"]);
    cluster.build(
        "shop:1",
        "APP web local://web",
        &[&CHART[..], &[("web/a.yaml", &manifest)]].concat(),
    );
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            launch: {helm: {namespace: <ns>}, kube: [{namespace: <ns>, fileNames: [a.yaml]}]}";
    cluster.apply(spec).succeeds();
    cluster.kubectl("delete configmap/a configmap/web secret/sh.helm.release.v1.web.v1").succeeds();

    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn delete_commands_replace_the_record() {
    let cluster = Cluster::start("replaced");
    cluster.build("shop:1", "APP web local://a.yaml", &[("a.yaml", &config_maps(&["a", "b"]))]);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            launch: {kube: [{namespace: <ns>}]}
            delete: {cmds: [kubectl delete -n <ns> configmap a]}";
    cluster.apply(spec).succeeds();
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "b");
}
