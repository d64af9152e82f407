//! An upgrade takes out of the kubelet's settings the flags with which the new one would not start.

use caulk_e2e::Site;
use caulk_kubeadm::{NodeOp, NodePaths, Version};
use caulk_spec::Program;

const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf";

#[test]
fn only_the_flags_that_the_new_version_lacks_leave_a_drop_in_of_sealos() {
    let site = Site::start(1);
    let settings = |runtime: &str| {
        format!(
            "[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS= \\\n  {runtime} \\\n  \
             --container-runtime-endpoint=unix:///run/cri.sock {runtime}\"\n"
        )
    };
    site[0].write(DROP_IN, settings("--container-runtime=remote"));
    let upgrade = |version: &str| {
        let removed_flags = version.parse::<Version>().unwrap().removed_kubelet_flags();
        let paths = NodePaths { state_dir: "/srv".to_owned(), certificates_dir: "/srv".to_owned() };
        let Program::Shell(script) = NodeOp::ReplacePrograms { removed_flags }.program(&paths)
        else {
            panic!("an operation is a script");
        };
        site[0].write("/srv/upgrade.sh", script);
        site[0].sh("cd /srv && sh upgrade.sh");
        site[0].read(DROP_IN)
    };
    assert_eq!(upgrade("v1.26.15"), settings("--container-runtime=remote"));
    assert_eq!(upgrade("v1.27.0"), settings(""));
}
