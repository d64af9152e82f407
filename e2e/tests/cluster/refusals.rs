//! A request that cannot be met names its cause, before any host is changed.

use caulk_e2e::{Caulk, Site, user};

#[track_caller]
fn assert_untouched(site: &Site) {
    for host in site.iter() {
        assert_eq!(host.sh("find /srv /var/lib -path '/srv/*' -o -name caulk"), "", "on {host}");
    }
}

#[test]
fn a_wrong_file_or_a_missing_image() {
    let site = Site::start(1);
    site.image("app:1", "");

    site.apply("image: [app:1]\nenvs: [A=1]").fails().says("Clusterfile:6").says("`env`");
    site.apply("image: [app:1").fails().says("Clusterfile:");
    site.apply("image: [app:1]\nenv: [NO_VALUE]").fails().says("Clusterfile:6");
    site.apply("image: [app:1, absent:1]").fails().says("absent:1");
    site.apply("image: [app:1]\napps: [{appName: stranger}]").fails().says("stranger");
    site.run("apply -f no-such-file").fails().says("no-such-file");
    site.run("run app:1 absent:1 <hosts>").fails().says("absent:1");

    assert_untouched(&site);
    site.run("config").fails();
}

#[test]
fn a_template_that_fails_in_a_later_image() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.image_with("late:1", "COPY etc etc", &[("etc/conf.tmpl", "fine\n{{ fail \"no disk\" }}")]);

    site.run("run app:1 late:1 <hosts>").fails().says("conf.tmpl:2").says("no disk");
    assert_untouched(&site);
}

#[test]
fn a_needed_host_that_is_down_or_refuses_the_login() {
    let site = Site::start(2);
    site.image("app:1", "");
    site.image("tuning:1", "LABEL sealos.io.type=patch");
    let node = site[1].address();
    let with_login = |ssh: &str| {
        site.apply(&format!(
            "
            hosts:
              - {{ips: [<host1>], roles: [master]}}
              - {{ips: [<host2>], roles: [node], ssh: {{{ssh}}}}}
            image: [app:1, tuning:1]"
        ))
    };

    with_login("user: stranger").fails().says(&node).says("stranger");
    with_login(&format!("user: {}", user::NO_SUDO)).fails().says(&node).says("sudo");
    site[1].stop();
    with_login("").fails().says(&node).says("refused");

    assert_untouched(&site);
}

#[test]
fn a_file_that_shares_no_host_with_the_record_of_its_name() {
    let site = Site::start(2);
    site.image("app:1", "");
    site.apply("hosts: [{ips: [<host1>], roles: [master]}]\nimage: [app:1]").succeeds();
    site.ran();

    site.clusterfile("hosts: [{ips: [<host2>], roles: [master]}]\nimage: [app:1]");
    for flags in ["", "--yes", "--force --prune"] {
        site.run(&format!("apply -f Clusterfile {flags}")).fails().says("--cluster");
    }
    assert!(site[0].exists("/var/lib/caulk/identity") && !site[1].exists("/var/lib/caulk"));

    site.run("apply -f Clusterfile --cluster second").succeeds();
    assert_eq!(site.ran(), ["", "app:1"]);
}

#[test]
fn a_host_that_carries_another_clusters_id() {
    let mut site = Site::start(2);
    site.image("app:1", "");
    site.run("run app:1 -i <key> --masters <host1>").succeeds();
    site.ran();

    site.caulk = Caulk::new();
    site.image("app:1", "");
    site.clusterfile("image: [app:1]");
    site.run("apply -f Clusterfile --yes").fails().says(&site[0].address()).says("--cluster");
    assert!(!site[1].exists("/var/lib/caulk"));

    site.run("run app:1 -i <key> --masters <host2>").succeeds();
    site.run("add --nodes <host1> --yes").fails().says(&site[0].address());
    site.run("config").never_says(&site[0].address());
    assert_eq!(site.ran(), ["", "app:1"]);
}

#[test]
fn a_slip_that_would_install_on_the_operators_machine() {
    let caulk = Caulk::new();
    let trace = caulk.home().join("installed");
    caulk.build("app:1", &format!("FROM scratch\nCMD [\"touch {}\"]", trace.display()), &[]);
    let write = |field: &str| {
        let head = "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nmetadata: {name: default}";
        caulk.write("Clusterfile", format!("{head}\nspec:\n  image: [app:1]\n  {field}\n"));
    };

    for slip in ["ssh: {user: ops}", "masters: []", "nodes: []", "host: [{roles: [master]}]"] {
        write(slip);
        caulk.run("config -f Clusterfile").succeeds();
        caulk.run("apply -f Clusterfile --yes").fails().says("host");
        assert!(!trace.exists(), "{slip}");
    }

    write("");
    caulk.run("apply -f Clusterfile").succeeds();
    assert!(trace.exists());
}

#[test]
fn wrong_usage_has_its_own_exit_status() {
    for words in ["run", "run app:1 --no-such-flag", "run app:1 -e NO_VALUE", "status -o prose"] {
        assert_eq!(Caulk::new().run(words).exits(2).stdout, "");
    }
}
