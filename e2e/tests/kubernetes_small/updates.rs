//! Updates of a chart that has data on a volume: a crash, the way back, a power cut, a rebuilt tag.

use caulk_e2e::{Cluster, NEW_KUBERNETES, Outcome, tool, wait_until};

use crate::spec;

const SERVER: &str = "registry.example.com/shop/server:1";

const OBJECTS: &str = "
apiVersion: v1
kind: PersistentVolume
metadata: {name: shop}
spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv/shop}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shop}
spec: {volumeName: shop, storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      nodeSelector: {kubernetes.io/hostname: host1}
      terminationGracePeriodSeconds: 0
      volumes: [{name: data, persistentVolumeClaim: {claimName: shop}}]
      containers:
        - name: server
          image: <server>
          command: [/bin/sh, -c, '<start>; exec httpd -f -h /data']
          env: [{name: VERSION, value: '<version>'}]
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
";

/// Builds `shop:VERSION`, whose server runs `start` first. Its container image has `build` in a
/// file, and the same tag whatever that is.
fn build(cluster: &Cluster, version: &str, start: &str, build: &str) {
    let kubefile = "FROM registry.example.com/shop/web:1\nCOPY build /build";
    cluster.caulk.build(SERVER, kubefile, &[("build", build)]);
    let objects =
        OBJECTS.replace("<server>", SERVER).replace("<start>", start).replace("<version>", version);
    cluster.caulk.write("image/Kubefile", "FROM scratch\nAPP shop local://shop");
    cluster.caulk.write("image/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    cluster.caulk.write("image/shop/templates/objects.yaml", objects);
    // The build finds the chart's container image with helm.
    let mut command = cluster.caulk.command(&format!("build -t shop:{version} image"));
    Outcome::of(command.env("PATH", tool("helm3/bin/helm").with_file_name("")))
        .succeeds()
        .says(SERVER);
}

fn write_clusterfile(cluster: &Cluster, version: &str, settings: &str) {
    let spec = spec(NEW_KUBERNETES).replace("ledger:1]", &format!("ledger:1, shop:{version}]"));
    cluster.clusterfile(&format!("{spec}\n    apps: [{{appName: shop, {settings}}}]"));
}

/// The wait ends as soon as the app is ready, so only an update that is to fail needs a short one.
fn update(cluster: &Cluster, version: &str, timeout: &str) -> Outcome {
    write_clusterfile(cluster, version, &format!("ready: {{timeout: {timeout}}}"));
    cluster.run("apply -f Clusterfile")
}

/// Version 1 runs, and has written an order to its volume.
fn install(cluster: &Cluster) {
    build(cluster, "1", "true", "first");
    update(cluster, "1", "3m").succeeds();
    cluster[0].kubectl("exec deployment/shop -- sh -c 'echo order >/data/db'");
}

/// The version, the build of the container image and the data, as the app's one Pod sees them. It
/// does not wait, since caulk must have.
#[track_caller]
fn running(cluster: &Cluster) -> String {
    let path = "{.metadata.name} {.status.containerStatuses[0].ready}{.metadata.deletionTimestamp}";
    let pods = cluster[0].fields("pods -l app=shop", path);
    let ready: Vec<&str> = pods.iter().filter_map(|pod| pod.strip_suffix(" true")).collect();
    let [pod] = ready[..] else { panic!("one Pod must be ready: {pods:?}") };
    let line = "echo $VERSION $(busybox cat /build) $(busybox cat /data/db)";
    cluster[0].kubectl(&format!("exec {pod} -- sh -c '{line}'"))
}

pub(crate) fn a_crash_is_shown_and_rolled_back(cluster: &Cluster) {
    install(cluster);
    let claim = || cluster[0].kubectl("get pvc/shop -o jsonpath={.metadata.uid}");
    let first_claim = claim();

    // The words are not in the manifest, so only the container's log can have given them.
    build(cluster, "2", "echo no table number $((6 * 7)); exit 1", "first");
    update(cluster, "2", "20s").exits(1).says("no table number 42").says("caulk rollback");

    cluster.run("rollback --yes").succeeds();
    assert_eq!(running(cluster), "1 first order");
    assert_eq!(claim(), first_claim);

    cluster[0].kubectl("delete deployment/shop --cascade=foreground");
    write_clusterfile(cluster, "1", "ready: {timeout: 3m}");
    cluster.run("plan --check -f Clusterfile").exits(3);
    cluster.run("apply -f Clusterfile").succeeds();
    assert_eq!(running(cluster), "1 first order");
}

pub(crate) fn a_rebuilt_tag_reaches_the_pods(cluster: &Cluster) {
    install(cluster);
    build(cluster, "1", "true", "second");
    let plan = cluster.run("plan -v -f Clusterfile").succeeds();
    plan.prints(&format!("untag the old {SERVER}")).prints("rollout restart");
    cluster.run("apply -f Clusterfile").succeeds();
    assert_eq!(running(cluster), "1 second order");

    cluster.run("rollback --yes").succeeds();
    assert_eq!(running(cluster), "1 first order");
}

pub(crate) fn an_upgrade_resumes_after_a_power_cut(cluster: &Cluster) {
    install(cluster);
    let master = &cluster[0];
    let releases = |status: &str| {
        master
            .fields(&format!("secrets -l owner=helm,name=shop,status={status}"), "{.metadata.name}")
    };
    // helm waits for a Pod that waits for a file, which keeps the release pending.
    build(cluster, "3", "until [ -e /data/open ]; do sleep 1; done", "first");
    write_clusterfile(cluster, "3", "launch: {helm: {wait: true}}");
    let upgrade = cluster
        .spawn("apply -f Clusterfile")
        .wait_until("the release is pending", || !releases("pending-upgrade").is_empty());
    cluster.hosts.power_off(0);
    upgrade.kill();

    cluster.hosts.power_on(0);
    wait_until("the API answers", || master.try_kubectl("get --raw /readyz").code == Some(0));
    assert_eq!(releases("pending-upgrade").len(), 1);
    master.write("/srv/shop/open", "");
    cluster.run("apply -f Clusterfile").succeeds();
    assert_eq!(running(cluster), "3 first order");
    assert_eq!([releases("pending-upgrade").len(), releases("deployed").len()], [0, 1]);

    // The next test needs the Pod network, which this app can do without.
    let routes = || master.try_sh("ip route show dev pod-vxlan").stdout;
    wait_until("the route to the worker is back", || routes().contains(" via "));
}
