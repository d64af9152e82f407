//! `exec` and `scp`.

use caulk_e2e::Site;

fn cluster_of_two() -> Site {
    let site = Site::start(2);
    site.image("app:1", "");
    site.run("run app:1 <hosts>").succeeds();
    site
}

#[test]
fn exec_runs_on_the_chosen_hosts_and_fails_if_any_does() {
    let site = cluster_of_two();
    let (master, node) = (site[0].address(), site[1].address());

    let everywhere = site.run_with("exec", &["echo I am $(hostname)"]).succeeds();
    for (address, name) in [(&master, "I am host1"), (&node, "I am host2")] {
        let is_labelled = |line: &str| line.contains(address) && line.contains(name);
        assert!(everywhere.stdout.lines().any(is_labelled), "{everywhere}");
    }
    site.run("exec -r master hostname").succeeds().prints("host1").never_says("host2");
    site.run("exec --ips <host2> hostname").succeeds().prints("host2").never_says("host1");

    site.run_with("exec", &["touch /srv/tried; test $(hostname) = host2"]).fails().says(&master);
    assert!(site.iter().all(|host| host.exists("/srv/tried")));
    site.run("exec -r stranger hostname").fails().says("stranger");
}

#[test]
fn scp_copies_files_and_folders_with_their_modes() {
    let site = cluster_of_two();
    site.write("tools/bin/greet", "#!/bin/sh\necho hello");
    site.write("note", "for the node");

    site.run("scp tools /srv/tools").succeeds();
    site.run("scp -r node note /srv").succeeds();

    for host in site.iter() {
        assert_eq!(host.sh("/srv/tools/bin/greet"), "hello\n");
    }
    assert_eq!(site[1].read("/srv/note"), "for the node\n");
    assert!(!site[0].exists("/srv/note"));
    site.run("scp absent /srv").fails().says("absent");
}
