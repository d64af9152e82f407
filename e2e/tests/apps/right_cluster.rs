//! A cluster that is reached by a kubeconfig is known by its identity, and no other is acted on.

use caulk_e2e::{ApiServer, Helm, Outcome};

use crate::cluster::{CHART, Cluster, config_maps};
use crate::workstation::Workstation;

const REFUSAL: &str = "the kubeconfig leads to another cluster";

/// Its app `web` has made the ConfigMap `twin` in the context `one`.
fn launched(namespace: &'static str) -> Workstation {
    let station = Workstation::start(namespace, Helm::V4);
    station.want(
        "APP web local://a.yaml",
        &[("a.yaml", &config_maps(&["twin"]))],
        "- appName: web",
    );
    station.run("apply").succeeds();
    station
}

#[test]
fn another_cluster_is_refused_by_every_command() {
    let station = launched("refused");
    let (one, two) = (ApiServer::shared().url(), ApiServer::other().url());
    station.run("plan").succeeds().prints(&format!("Kubernetes at {one} (context one)\n"));
    station.run("status").succeeds().prints(&format!("Kubernetes at {one} (context one)\n"));
    let status = station.run("status -o json").succeeds().json();
    let uid = station.kubectl("get namespace kube-system -o jsonpath={.metadata.uid}").stdout;
    assert_eq!(status["apiServers"][0]["uid"], uid);

    station.kubectl("config use-context two");
    station.kubectl("create configmap twin");
    let commands = [
        "plan",
        "status",
        "apply",
        "run shop:1",
        "uninstall shop --yes",
        "reset --force",
        "exec true",
    ];
    for command in commands {
        station.run(command).fails().says(REFUSAL).says(&two).says(&one).says("--rebuilt");
    }
    station
        .run("status --offline")
        .succeeds()
        .prints(&format!("{one} (context one), not confirmed"));
    assert_eq!(station.config_maps(), ["twin", "twin"]);

    station.run("uninstall shop --yes --context one").succeeds();
    assert_eq!(station.config_maps(), ["", "twin"]);
}

#[test]
fn the_options_reach_kubectl_helm_helmfiles_and_commands() {
    let station = Workstation::start("chosen", Helm::V3);
    let manifest = config_maps(&["plain"]);
    let helmfile = "releases: [{name: filed, chart: ./web}]";
    let inner: Vec<_> = CHART.iter().map(|(name, text)| (format!("p/{name}"), *text)).collect();
    let mut files: Vec<_> = inner.iter().map(|(name, text)| (name.as_str(), *text)).collect();
    files.extend([("a.yaml", manifest.as_str()), ("p/helmfile.yaml", helmfile)]);
    files.extend(CHART);
    station.want(
        "APP a local://a.yaml\nAPP web local://web\nAPP p local://p\nAPP own local://a.yaml",
        &files,
        "- appName: a
- appName: web
- appName: p
- appName: own
  launch: {cmds: [kubectl create configmap own]}
  delete: {cmds: [kubectl delete configmap own]}",
    );
    station.run("apply --context tow").fails().says("no context named tow");
    station.run("apply --kubeconfig absent").fails().says("cannot use absent");
    station.run("apply --context two").succeeds();
    assert_eq!(station.config_maps(), ["", "filed own plain web"]);
    assert_eq!(station.kubectl("config current-context").stdout, "one\n");
    let words = "exec --context two -- kubectl get configmap own";
    station.run(words).succeeds().prints("own");

    station.write("second", station.kubectl("config view --raw --minify --context two").stdout);
    station.run("plan --check --kubeconfig second").succeeds();
    Outcome::of(station.command("plan --check").env("KUBECONFIG", "second")).succeeds();
    station.run("run shop:1 --kubeconfig second -e KUBECONFIG=/a").fails().says("would override");
    station.run("uninstall shop --yes --kubeconfig second").succeeds();
    assert_eq!(station.config_maps(), ["", ""]);
}

#[test]
fn a_rebuilt_cluster_gets_the_apps_again_and_loses_nothing() {
    let station = launched("rebuilt");
    station.kubectl("config use-context two");
    station.run("plan --rebuilt").succeeds().prints("launch web");
    station.run("plan").fails().says(REFUSAL);
    station.run("apply --rebuilt").succeeds();
    assert_eq!(station.config_maps(), ["twin", "twin"]);
    station.run("apply --rebuilt").succeeds().says("Nothing to do");
    station.run("apply --context one").fails().says(REFUSAL);

    station.run("uninstall shop --yes --rebuilt --context one").succeeds();
    assert_eq!(station.config_maps(), ["twin", "twin"]);
}

#[test]
fn a_record_with_no_identity_learns_it_only_where_its_objects_are() {
    let station = launched("learnt");
    // caulk 0.1 wrote the same record, without this field.
    station.edit_record(|record| {
        record.as_object_mut().and_then(|it| it.remove("apiServers")).expect("an identity");
    });
    station.run("apply --context two").fails().says(REFUSAL).says("holds nothing");
    station.kubectl("create configmap twin --context two");
    station.run("uninstall shop --yes --context two").fails().says(REFUSAL);
    assert_eq!(station.config_maps(), ["twin", "twin"]);

    station.run("apply").succeeds().says("Nothing to do");
    station.run("plan --context two").fails().says("its kube-system has the UID");
}

#[test]
fn a_server_that_does_not_let_caulk_look_is_unknown() {
    let station = launched("unanswered");
    station.kubectl("config set-credentials one --token expired");
    station.run("status").succeeds().prints("(context one), not confirmed");
    station.run("plan --check").fails().says("could not look at Kubernetes at https://");
    station.run("uninstall shop --yes").fails().says("cannot tell which cluster");
    station.run("uninstall shop --yes --mark-done web").succeeds();
}

#[test]
fn a_context_that_is_switched_during_a_run_stops_it() {
    let station = Workstation::start("switched", Helm::V4);
    station.want(
        "APP first local://a.yaml\nAPP web local://a.yaml",
        &[("a.yaml", &config_maps(&["a"]))],
        "- {appName: first, launch: {cmds: [kubectl config use-context two]}}\n- appName: web",
    );
    station.run("apply").fails().says(REFUSAL);
    assert_eq!(station.config_maps(), ["", ""]);
}

#[test]
fn another_namespace_of_the_context_is_refused() {
    let station = launched("context-space");
    station.kubectl("create namespace <ns>-b");
    station.kubectl("config set-context one --namespace <ns>-b");
    station.kubectl("create configmap twin");
    station.run("uninstall shop --yes").fails().says("ConfigMap context-space/twin was launched");
    assert_eq!(station.config_maps()[0], "twin");
}

#[test]
fn an_app_whose_env_names_a_kubeconfig_keeps_to_its_own_cluster() {
    let station = Workstation::start("own-config", Helm::V4);
    let copy = |context: &str| {
        station.write(
            "own",
            station.kubectl(&format!("config view --raw --minify --context {context}")).stdout,
        )
    };
    station.want(
        "APP a local://a.yaml\nAPP b local://b.yaml",
        &[("a.yaml", &config_maps(&["a"])), ("b.yaml", &config_maps(&["b"]))],
        &format!("- appName: a\n- {{appName: b, env: ['KUBECONFIG={}']}}", copy("two").display()),
    );
    station.run("apply").succeeds();
    assert_eq!(station.config_maps(), ["a", "b"]);
    copy("one");
    station.run("uninstall --app b --yes").fails().says(REFUSAL);
}

#[test]
fn a_user_who_may_not_read_kube_system_is_held_to_the_server() {
    let station = Workstation::start("tenant", Helm::V4);
    for context in ["one", "two"] {
        let role = "create role all --verb=* --resource=configmaps";
        for words in [role, "create rolebinding all --role=all --user=tenant"] {
            station.kubectl(&format!("{words} --context {context}"));
        }
        station.kubectl(&format!("config set users.{context}.act-as tenant"));
    }
    station.want("APP web local://a.yaml", &[("a.yaml", &config_maps(&["a"]))], "- appName: web");
    station.run("apply").succeeds();
    station.run("apply --context two").fails().says(REFUSAL).says("its address differs");
    station.run("uninstall shop --yes").succeeds();
    assert_eq!(station.config_maps(), ["", ""]);
}

#[test]
fn a_host_with_only_helm_is_held_to_its_cluster() {
    let cluster = Cluster::with_helm("host-config", Helm::V3);
    cluster[0].sh("rm $(command -v kubectl)");
    cluster.build("shop:1", "APP web local://web\nAPPENV web HELM_NAMESPACE=<ns>", &CHART);
    cluster.apply("image: ['shop:1']").succeeds();
    cluster.run("status").succeeds().prints("(context e2e)\n");
    cluster.run("status --context e2e").fails().says("for a cluster with no hosts");

    cluster[0].sh("cp -R /etc/kubernetes /srv/first");
    ApiServer::other().equip(&cluster.hosts, &cluster[0], Helm::V3);
    cluster[0].sh("rm $(command -v kubectl)");
    cluster.run("uninstall shop --yes").fails().says(REFUSAL).says("has the UID");

    cluster[0].sh("cp /srv/first/* /etc/kubernetes");
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}
