//! `readdress` on plain hosts, which are known by their keys and their ids.

use std::fs;

use caulk_e2e::{Host, Site};

/// Gives the host a second address, at which the test then takes it to be.
fn second_address(host: &Host, number: u8) -> String {
    let address = format!("{}.{number}", host.address().rsplit_once('.').expect("IPv4").0);
    host.sh(&format!("busybox ip address add {address}/32 dev eth0"));
    address
}

#[test]
fn a_host_keeps_its_history_and_its_key_at_a_new_address() {
    let site = Site::start(2);
    site.image("app:1", "LABEL sealos.io.type=patch");
    let spec = "image: [app:1]\nhostAliases: [{ip: <host2>, hostnames: [db]}]";
    site.apply(spec).succeeds();
    site.ran();
    let new = second_address(&site[1], 201);

    let moves = format!("readdress <host2>={new} --yes");
    site.run(&format!("{moves} --dry-run")).succeeds();
    assert!(!site.recorded_spec().to_string().contains(&new));
    site.run(&moves).succeeds().never_says("new host key");
    assert_eq!(site.recorded_spec()["hosts"][1]["ips"][0], new);
    assert!(site[0].read("/etc/hosts").contains(&format!("{new} db")));
    assert_eq!(site.ran(), ["", ""]);
    let keys = fs::read_to_string(site.caulk.state().join("clusters/default/known_hosts")).unwrap();
    assert!(
        keys.contains(&format!("{new} ")) && !keys.contains(&format!("{} ", site[1])),
        "{keys}"
    );
    site.run(&moves).succeeds().says("Nothing to do");
}

#[test]
fn another_machine_or_none_at_the_new_address_is_refused_and_nothing_is_recorded() {
    let site = Site::start(2);
    site.image("app:1", "");
    site.run("run app:1 -i <key> --masters <host1>").succeeds();
    let before = site.recorded_spec();

    site.run("readdress <host1>=<host2> --yes").fails().says("host key").says("has changed");
    site[1].stop();
    site.run("readdress <host1>=<host2> --yes").fails();
    site.run("readdress <host1> --yes").fails().says("OLD=NEW");
    assert_eq!(site.recorded_spec(), before);
}

#[test]
fn a_new_laptop_adopts_a_cluster_that_has_moved() {
    let site = Site::start(1);
    site.image("app:1", "");
    let old = second_address(&site[0], 201);
    site.run(&format!("run app:1 -i <key> --masters {old}")).succeeds();
    site[0].sh(&format!("busybox ip address del {old}/32 dev eth0"));
    fs::remove_dir_all(site.caulk.state()).unwrap();

    site.run("adopt -i <key> --masters <host1>").succeeds().says("caulk readdress");
    site.run(&format!("readdress {old}=<host1> --yes")).succeeds();
    site.ran();
    site.run("run app:1").succeeds();
    assert_eq!(site.ran(), ["app:1"]);
}
