//! Which hosts get an image, and which of them run its command.

use caulk_e2e::Site;

#[test]
fn an_application_runs_on_one_master_and_a_patch_everywhere() {
    let site = Site::start(3);
    site.image("app:1", "");
    site.image("old:1", "LABEL sealos.io.type=patch");
    site.image("new:1", "LABEL apps.sealos.io/type=patch");

    site.apply(
        "
        hosts:
          - {ips: [<host1>], roles: [node], env: [DISK=/dev/sdb]}
          - {ips: [<host2>, <host3>], roles: [master]}
        image: [old:1, app:1, new:1]",
    )
    .succeeds();

    let on_node = site[0].take_calls();
    assert!(on_node.iter().map(|call| call.var("DISK")).eq([Some("/dev/sdb"); 2]), "{on_node:?}");
    assert_eq!(site[1].ran(), "old:1; app:1; new:1");
    let on_master = site[2].take_calls();
    assert!(on_master.iter().map(|call| call.var("DISK")).eq([None; 2]), "{on_master:?}");
}

#[test]
fn without_a_master_an_application_runs_on_one_host() {
    let site = Site::start(2);
    site.image("app:1", "");

    site.apply("hosts: [{ips: [<host1>, <host2>], roles: [node]}]\nimage: [app:1]").succeeds();
    assert_eq!(site.ran(), ["app:1", ""]);
}

#[test]
fn a_rootfs_runs_on_every_host_and_any_other_rootfs_upgrades_it() {
    let site = Site::start(2);
    for name in ["base:1", "renamed:2"] {
        site.image(name, "LABEL sealos.io.type=rootfs sealos.io.version=v1beta1");
    }

    site.run("run base:1 -e V=kept <hosts>").succeeds();
    assert_eq!(site.ran(), ["base:1", "base:1"]);

    site.run("run renamed:2").succeeds();
    for host in site.iter() {
        let call = host.take_call();
        assert_eq!((&*call.arguments[0], call.var("V")), ("renamed:2", Some("kept")));
    }
    assert_eq!(site.recorded_spec()["image"].as_array().unwrap().len(), 1);
}

#[test]
fn a_kube_installer_goes_to_every_host_and_its_commands_run_on_one_master() {
    let site = Site::start(2);
    site.write(
        "installer/Kubefile",
        "FROM scratch\nCOPY payload payload\nCMDS [\"cp payload /srv\"]",
    );
    site.write("installer/payload", "kubelet");
    site.run("build --type kube-installer -t installer:1 installer").succeeds();

    site.run("run installer:1 <hosts>").succeeds();
    for host in site.iter() {
        assert_ne!(host.sh("find /var/lib/caulk -name payload"), "", "on {host}");
    }
    assert!(site[0].exists("/srv/payload") && !site[1].exists("/srv/payload"));
}
