//! A launch that would destroy data is a removal: the plan names it, and it needs a yes.

use caulk_e2e::Helm;

use crate::cluster::{CHART, CLAIM, Cluster, WIDGET_DEFINITION, config_maps};

const VOLUME: &str = "
apiVersion: v1
kind: PersistentVolume
metadata: {name: <ns>}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /srv}}";

const SPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: <ns>-own}";

const DATA: [&str; 4] = ["pvc/disk", "pv/<ns>", "crd/widgets.<ns>.test", "namespace/<ns>-own"];

fn all_data() -> String {
    [CLAIM, VOLUME, WIDGET_DEFINITION, SPACE].join("\n---\n")
}

fn launched_by(launch: &str) -> String {
    format!("image: ['shop:1']\napps: [{{appName: web, launch: {{{launch}}}}}]")
}

/// `spec` drops all of [`DATA`], which the cluster has.
fn data_goes_only_after_a_yes(cluster: &Cluster, spec: &str) {
    let before = DATA.map(|object| cluster.get(object));
    let refusal = cluster.apply(spec).fails().says("a removal needs a yes");
    let plan = cluster.run("plan").succeeds();
    let named = [
        "PersistentVolumeClaim <ns>/disk",
        "PersistentVolume <ns>",
        "CustomResourceDefinition widgets.<ns>.test",
        "Namespace <ns>-own",
    ];
    for said in [&refusal.stderr, &plan.stdout] {
        let line = said.lines().find(|line| line.starts_with("This removes: ")).expect("removals");
        assert!(named.iter().all(|name| line.contains(&cluster.named(name))), "{line}");
    }
    cluster.caulk.run_at_terminal("apply", "n\n").fails();
    assert_eq!(DATA.map(|object| cluster.get(object)), before);

    cluster.caulk.run_at_terminal("apply", "y\n").succeeds();
    assert_eq!(DATA.map(|object| cluster.has(object)), [false; 4]);
}

#[test]
fn data_leaves_manifests_only_after_a_yes() {
    let cluster = Cluster::start("data-kube");
    let files = [("web/a.yaml", &*config_maps(&["a"])), ("web/data.yaml", &all_data())];
    cluster.build("shop:1", "APP web local://web", &files);
    cluster.apply(&launched_by("kube: [{namespace: <ns>}]")).succeeds();
    let spec = launched_by("kube: [{namespace: <ns>, fileNames: [a.yaml]}]");
    cluster.clusterfile(&cluster.named(&spec));
    cluster.run("plan --offline").succeeds().prints("This removes: Namespace data-kube-own");
    data_goes_only_after_a_yes(&cluster, &spec);
}

#[test]
fn data_leaves_a_kustomization_only_after_a_yes() {
    let cluster = Cluster::start("data-kustomize");
    let build = |resources: &str| {
        let files = [
            ("web/a.yaml", &*config_maps(&["a"])),
            ("web/data.yaml", &all_data()),
            ("web/kustomization.yaml", &format!("resources: [{resources}]")),
        ];
        cluster.build("shop:1", "APP web local://web", &files);
    };
    let spec = launched_by("kube: [{namespace: <ns>}]");
    build("a.yaml, data.yaml");
    cluster.apply(&spec).succeeds();
    build("a.yaml");
    data_goes_only_after_a_yes(&cluster, &spec);
}

#[test]
fn data_leaves_a_chart_by_its_values_only_after_a_yes() {
    let cluster = Cluster::with_helm("data-values", Helm::V4);
    let template = format!("{{{{ if not .Values.bare }}}}\n{}\n{{{{ end }}}}", all_data());
    let files = [&CHART[..], &[("web/templates/data.yaml", &template)]].concat();
    cluster.build("shop:1", "APP web local://web", &files);
    cluster.apply(&launched_by("helm: {namespace: <ns>}")).succeeds();
    cluster.apply(&launched_by("helm: {namespace: <ns>, values: data.colour=blue}")).succeeds();
    data_goes_only_after_a_yes(
        &cluster,
        &launched_by("helm: {namespace: <ns>, values: bare=true}"),
    );
    assert_eq!(
        cluster[0].sh("find /tmp -name Chart.yaml"),
        "",
        "the plan's copy of the chart is gone"
    );
}

#[test]
fn data_leaves_a_helmfiles_chart_only_after_a_yes_where_there_is_no_kubectl() {
    let cluster = Cluster::with_helm("data-helmfile", Helm::V3);
    cluster[0].sh("rm $(command -v kubectl)");
    let build = |template: &str| {
        let files = [
            ("web/helmfile.yaml", "releases: [{name: db, namespace: <ns>, chart: ./db}]"),
            ("web/db/Chart.yaml", CHART[0].1),
            ("web/db/templates/all.yaml", template),
        ];
        cluster.build("shop:1", "APP web local://web", &files);
    };
    build(&all_data());
    cluster.apply("image: ['shop:1']").succeeds();
    build(&config_maps(&["a"]));
    data_goes_only_after_a_yes(&cluster, "image: ['shop:1']");
}

#[test]
fn what_the_resource_policy_keeps_is_no_removal() {
    let cluster = Cluster::start("data-kept");
    let named = |name: &str| CLAIM.replace("disk", name);
    let kept = CLAIM.replace("disk}", "declared, annotations: {helm.sh/resource-policy: keep}}");
    let build = |template: &str, manifest: &str| {
        let own = [("web/templates/claims.yaml", template), ("web/plain.yaml", manifest)];
        cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    };
    let spec =
        launched_by("helm: {namespace: <ns>}, kube: [{namespace: <ns>, fileNames: [plain.yaml]}]");
    build(&[kept, named("dropped"), named("last")].join("\n---"), &named("plain"));
    cluster.apply(&spec).succeeds();
    cluster.kubectl("annotate pvc dropped last plain helm.sh/resource-policy=keep").succeeds();

    build(&named("last"), &config_maps(&["a"]));
    cluster.apply(&spec).succeeds().never_says("This removes");
    cluster.run("uninstall shop --yes").succeeds().never_says("removes: PersistentVolumeClaim");
    let claims = ["pvc/declared", "pvc/dropped", "pvc/last", "pvc/plain"];
    assert_eq!(claims.map(|claim| cluster.has(claim)), [true; 4]);
    assert_eq!(cluster.names("configmaps,secrets"), "");
}

#[test]
fn a_loss_that_the_plan_cannot_see_stops_the_launch() {
    let cluster = Cluster::start("data-unforeseen");
    let template = format!(
        "{{{{ if not (lookup \"v1\" \"ConfigMap\" \"<ns>\" \"switch\") }}}}{CLAIM}\n{{{{ end }}}}"
    );
    let files = [&CHART[..], &[("web/templates/claim.yaml", &template), ("first", "")]].concat();
    cluster.build("shop:1", "APP first local://first\nAPP web local://web", &files);
    let spec = |line: &str, colour: &str| {
        let first = format!("{{appName: first, launch: {{cmds: ['{line}']}}}}");
        let helm = format!("{{helm: {{namespace: <ns>, values: data.colour={colour}}}}}");
        format!("image: ['shop:1']\napps: [{first}, {{appName: web, launch: {helm}}}]")
    };
    cluster.apply(&spec("true", "red")).succeeds();

    let switch = "kubectl create -n <ns> configmap switch";
    let failure = cluster.apply(&spec(switch, "blue")).fails();
    failure.says("it removes PersistentVolumeClaim data-unforeseen/disk");
    assert!(cluster.has("pvc/disk"));
    assert_eq!(cluster.get("configmap/web")["data"]["colour"], "red");

    cluster.kubectl("delete configmap switch").succeeds();
    cluster
        .apply_yes(&spec(&format!("{switch} -o name"), "blue"))
        .succeeds()
        .never_says("This removes");
    assert!(!cluster.has("pvc/disk"));
}

#[test]
fn claims_that_go_with_a_hook_or_with_their_owner_need_a_yes() {
    let cluster = Cluster::start("data-indirect");
    let hook =
        CLAIM.replace("disk}", "hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}");
    let build = |owner: &str| {
        let own = [("web/templates/hook.yaml", &*hook), ("web/templates/owner.yaml", owner)];
        cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    };
    build(&config_maps(&["owner"]));
    let spec = launched_by("helm: {namespace: <ns>}");
    cluster.apply(&spec).succeeds();
    // As an operator makes the claims of its custom resource.
    let uid = cluster.uid("configmap/owner");
    let owner =
        format!("ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: owner, uid: {uid}}}]");
    let claim =
        cluster.caulk.write("claim.yaml", CLAIM.replace("disk}", &format!("owned, {owner}}}")));
    cluster.kubectl(&format!("create -f {}", claim.display())).succeeds();

    build("");
    let refusal = cluster.apply(&spec).fails().says("needs a yes");
    refusal.says("Claim data-indirect/hook").says("Claim data-indirect/owned");
    assert!(cluster.has("pvc/hook") && cluster.has("configmap/owner"));
}

#[test]
fn what_was_there_before_an_app_is_never_deleted() {
    let cluster = Cluster::start("data-borrowed");
    cluster.kubectl("create configmap theirs").succeeds();
    cluster.kubectl("create namespace <ns>-own").succeeds();
    let manifest = format!("{SPACE}\n---\n{}", config_maps(&["theirs", "ours"]));
    let own = [("web/plain.yaml", &*manifest), ("web/templates/all.yaml", &manifest)];
    cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    let by_kube = launched_by("kube: [{namespace: <ns>, fileNames: [plain.yaml]}]");
    for specs in [&[&*by_kube][..], &[&by_kube, &launched_by("helm: {namespace: <ns>}")]] {
        specs.iter().for_each(|spec| _ = cluster.apply(spec).succeeds());
        cluster.run("uninstall shop --yes").succeeds().says("stays, since caulk did not make it");
        assert_eq!(cluster.names("configmaps"), "theirs");
        assert!(cluster.has("namespace/<ns>-own"));
    }

    // Once caulk has had to make it, it is caulk's.
    cluster.kubectl("delete configmap theirs").succeeds();
    cluster.apply(&by_kube).succeeds();
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn a_release_that_was_there_before_an_app_is_never_uninstalled() {
    let cluster = Cluster::start("data-their-release");
    cluster.build("shop:1", "APP web local://web", &CHART);
    cluster.apply(&launched_by("cmds: [helm install web . -n <ns>]")).succeeds();
    cluster.apply(&launched_by("helm: {namespace: <ns>}")).succeeds();
    cluster.run("uninstall shop --yes").succeeds().says("release data-their-release/web stays");
    assert_eq!(cluster.names("configmaps"), "web");
}

#[test]
fn a_claim_that_an_administrator_gave_to_a_release_is_never_deleted() {
    let cluster = Cluster::with_helm("data-given", Helm::V3);
    let marks = "labels: {app.kubernetes.io/managed-by: Helm}, annotations:
        {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: data-given}";
    let claim =
        cluster.caulk.write("claim.yaml", CLAIM.replace("disk}", &format!("disk, {marks}}}")));
    cluster.kubectl(&format!("create -f {}", claim.display())).succeeds();
    let files = [&CHART[..], &[("web/templates/claim.yaml", CLAIM)]].concat();
    cluster.build("shop:1", "APP web local://web", &files);
    cluster.apply(&launched_by("helm: {namespace: <ns>}")).succeeds().says("is there already");
    cluster.run("uninstall shop --yes").succeeds();
    assert!(cluster.has("pvc/disk") && !cluster.has("configmap/web"));
}
