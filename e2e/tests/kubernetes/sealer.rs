//! A kube-installer in sealer's manner, with Plugins. Its files are in `sealer/`.

use caulk_e2e::{Cluster, NEW_KUBERNETES, indented, wait_until};

use crate::copy_recipe;

const CLUSTER: &str = "
    apiVersion: sealer.io/v2
    kind: Cluster
    metadata: {name: default}
    spec:
      image: installer:1.34.3
      env: [RACK=b7]
      ssh: {pk: <key>}
      hosts: [{ips: ['<host1>'], roles: [master]}]";

const PHASES: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-scaleup",
    "post-scaleup",
    "pre-uninstall",
    "post-uninstall",
    "pre-init-host",
    "post-init-host",
    "pre-clean-host",
    "post-clean-host",
];

#[test]
fn plugins_run_in_their_phases_on_their_hosts() {
    let cluster = Cluster::start(2, &[NEW_KUBERNETES]);
    let (master, worker) = (&cluster[0], &cluster[1]);
    copy_recipe(&cluster, "sealer");
    cluster.run("build --type kube-installer -t installer:1.34.3 sealer").succeeds();
    let plugins = PHASES.map(|phase| {
        format!(
            "---\napiVersion: sealer.io/v1\nkind: Plugin\nmetadata: {{name: {phase}}}\n\
             spec: {{type: SHELL, action: {phase}, data: 'echo {phase} >>/srv/phases'}}\n"
        )
    });
    cluster.write("Clusterfile", &(indented(CLUSTER, "") + &plugins.concat()));
    let phases = |index: usize| {
        let noted = cluster[index].sh("cat /srv/phases; rm /srv/phases");
        noted.replace(&cluster[index].address(), "SELF").lines().collect::<Vec<_>>().join(", ")
    };
    let init = "pre-init-host, init-kube sea.hub:5000 SELF, post-init-host";

    cluster.run("apply -f Clusterfile").succeeds();
    assert_eq!(phases(0), format!("pre-install, {init}, post-install, launch"));

    cluster.run("add --nodes <host2>").succeeds();
    assert_eq!(phases(0), "pre-scaleup, post-scaleup");
    assert_eq!(phases(1), format!("image's b7, {init}"));
    wait_until("the worker is Ready", || master.ready_nodes().len() == 2);
    cluster.run("run web:1").succeeds();
    assert!(master.answers_across_nodes("web") > 0);

    cluster.run("delete --nodes <host2> --yes").succeeds();
    assert_eq!(phases(1), "pre-clean-host, post-clean-host");
    cluster.run("reset --yes").succeeds();
    assert_eq!(phases(0), "pre-uninstall, pre-clean-host, post-clean-host, post-uninstall");
    assert_eq!([master, worker].map(|host| host.leftovers()), ["", ""]);
}
