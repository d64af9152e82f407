//! Pods pull from Debian's docker-registry, which stands in for a site's Harbor.

use std::fs;
use std::process::Command;

use caulk_e2e::{
    Caulk, Cluster, NEW_KUBERNETES, Outcome, Registry, TokenIssuer, repo_file, tool, wait_until,
};

const PASSWORD: &str = "site-pa55word";
const WEB: &str = "registry.example.com/shop/web:1";

/// The operator starts one Pod from the name in its env, as real ones do.
const OBJECTS: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: registry.example.com/shop/operator:1
          env: [{name: AGENT_IMAGE, value: 'registry.example.com/shop/web:1'}]
          command: [/bin/sh, -c, '/kubectl run agent --image=$AGENT_IMAGE --command -- sleep 9999 && sleep 9999']
";

fn command(caulk: &Caulk, words: &str) -> Command {
    let tools = ["helm4/bin/helm", "kubernetes/bin/kubectl"].map(|it| tool(it).with_file_name(""));
    let mut command = caulk.command(words);
    // The registry's address is on the hosts' network, and so is not loopback.
    command.env_remove("CAULK_OFFLINE");
    command.env("PATH", format!("{}:{}:/usr/bin:/bin", tools[0].display(), tools[1].display()));
    command
}

#[test]
fn a_bundle_runs_on_plain_kubeadm_with_only_a_kubeconfig_and_a_registry() {
    let cluster = Cluster::start(2, &[NEW_KUBERNETES]);
    let (master, vendor) = (&cluster[0], &cluster.caulk);
    let mut plain = Command::new(repo_file("e2e/kubernetes/plain"));
    plain.arg(NEW_KUBERNETES).arg(cluster.hosts.key());
    Outcome::of(plain.args([master.address(), cluster[1].address()])).succeeds();
    let hub = Registry::debian_behind_login(&vendor.home().join("hub"), "ops", PASSWORD);
    let address = cluster.hosts.reach(&hub);
    // The site's nodes know that its registry has no TLS, and have no login for it.
    let settings = format!("[host.\"http://{address}\"]");
    cluster[1].write(&format!("/etc/containerd/certs.d/{address}/hosts.toml"), settings);

    let kubefile = vendor.write("operator/Kubefile", format!("FROM {WEB}\nCOPY kubectl /kubectl"));
    fs::copy(tool("kubernetes/bin/kubectl"), kubefile.with_file_name("kubectl")).unwrap();
    vendor.run("build -t registry.example.com/shop/operator:1 operator").succeeds();
    vendor.write("image/Kubefile", "FROM scratch\nAPP shop local://shop");
    vendor.write("image/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    vendor.write("image/shop/templates/objects.yaml", OBJECTS);
    Outcome::of(&mut command(vendor, "build -t shop:1 image")).succeeds();
    let (ip, port) = (address.ip(), address.port());
    vendor.write(
        "Clusterfile",
        format!(
            "apiVersion: caulk/v1\nkind: Cluster\nspec:\n  image: ['shop:1']
  apps: [{{appName: shop, launch: {{helm: {{namespace: shop, createNamespace: true, wait: true}}}}}}]
  registry:
    externalRegistry:
      {{domain: '{ip}', port: {port}, prefix: site, insecure: true, username: ops, password: {PASSWORD}}}"
        ),
    );
    Outcome::of(&mut command(vendor, "bundle create -f Clusterfile -o site.tar")).succeeds();

    let site = Caulk::new();
    site.wait_for_apps();
    site.write(".kube/config", master.read("/etc/kubernetes/admin.conf"));
    let apply = format!("apply --bundle {}", vendor.home().join("site.tar").display());
    Outcome::of(&mut command(&site, &apply)).fails().says(&format!("caulk login {address}"));
    let login = format!("login --tls-verify=false -u ops -p {PASSWORD} {address}");
    Outcome::of(&mut command(&site, &login)).succeeds();
    Outcome::of(&mut command(&site, &apply)).succeeds().never_says(PASSWORD);

    let pods = || master.fields("pods -n shop", "{.status.phase} {.spec.containers[0].image}");
    let expected = ["web:1", "operator:1"].map(|it| format!("Running {address}/site/shop/{it}"));
    wait_until("the operator's Pod runs", || pods() == expected);
}

#[test]
fn caulks_own_nodes_pull_with_tokens_from_below_a_prefix() {
    let cluster = Cluster::start(1, &[NEW_KUBERNETES]);
    let master = &cluster[0];
    let issuer = TokenIssuer::start(&cluster.caulk.home(), "ops", PASSWORD);
    let realm = cluster.hosts.reach(&issuer.server);
    let hub = Registry::debian_with(&cluster.caulk.home().join("hub"), |config| {
        config["auth"]["token"] = issuer.settings(realm);
    });
    let address = cluster.hosts.reach(&hub);
    let (ip, port) = (address.ip(), address.port());

    cluster
        .apply(&format!(
            "
            image: ['kubernetes:{NEW_KUBERNETES}', 'web:1']
            ssh: {{pk: <key>}}
            hosts: [{{ips: [<host1>], roles: [master]}}]
            registry: {{externalRegistry: {{domain: '{ip}', port: {port}, prefix: site, insecure: true, username: ops, password: {PASSWORD}}}}}"
        ))
        .succeeds()
        .never_says(PASSWORD);
    master.answers_across_nodes("web");
    assert!(hub.daemon.log().contains("GET /v2/site/shop/web/blobs/"));

    cluster.run("reset --yes").succeeds();
    assert_eq!(master.leftovers(), "");
    assert!(!master.exists("/etc/systemd/system/containerd.service.d"));
}
