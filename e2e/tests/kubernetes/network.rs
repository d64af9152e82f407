//! The Pod network that the image brings.

use caulk_e2e::{Cluster, NEW_KUBERNETES, wait_until};

#[test]
fn it_is_off_with_cni_none_and_survives_a_reboot_of_each_node() {
    let cluster = Cluster::start(2, &[NEW_KUBERNETES]);
    let master = &cluster[0];
    let spec = |images: &str| {
        format!(
            "image: [{images}]\nhosts: [{{ips: ['<host1>'], roles: [master, node]}}, \
             {{ips: ['<host2>'], roles: [node]}}]"
        )
    };
    let with = |env: &str| format!("{{name: 'kubernetes:{NEW_KUBERNETES}', env: [{env}]}}");

    cluster.apply(&spec(&with("CNI=flannel"))).fails().says("give vxlan, or none");
    cluster.apply(&spec(&with("CNI=none"))).succeeds();
    assert_eq!(master.fields("nodes", "{.metadata.name}"), ["host1", "host2"]);
    assert!(master.ready_nodes().is_empty());
    assert!(cluster.iter().all(|host| !host.exists("/sys/class/net/pod-vxlan")));

    cluster.apply(&spec(&format!("{}, web:1", with("CNI=vxlan")))).succeeds();
    assert!(master.answers_across_nodes("web") > 0);

    for (index, node) in ["host1", "host2"].into_iter().enumerate() {
        cluster.hosts.power_off(index);
        cluster.hosts.power_on(index);
        let pods = format!("get pods --field-selector spec.nodeName={node} --no-headers");
        wait_until(&format!("the Pods on {node} run again"), || {
            let listed = master.try_kubectl(&pods).stdout;
            let is_back = |pod: &str| pod.contains("1/1") && pod.contains(" ago)");
            !listed.is_empty() && listed.lines().all(is_back)
        });
        assert!(master.answers_across_nodes("web") > 0);
    }
}
