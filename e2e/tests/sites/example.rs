//! `examples/sites`, with test hosts in place of its own.

use std::fs;

use caulk_e2e::{Outcome, Site, repo_file};

#[test]
fn one_base_serves_two_sites() {
    let site = Site::start(3);
    let example = repo_file("examples/sites/Clusterfile").canonicalize().unwrap();
    let gateway = example.with_file_name("gateway");
    site.run(&format!("build -t gateway:1.0 {}", gateway.display())).succeeds();
    site.write("north.yaml", "{master: '<host1>', nodes: ['<host2>']}");
    site.write("south.yaml", "{master: '<host3>'}");
    let run = |verb: &str, name: &str| {
        let file = format!("-f {} --environment {name} --values {name}.yaml", example.display());
        let words = site.fill(&format!("{verb} {file} -u root -i <key>"));
        Outcome::of(site.caulk.command(&words).env("GATEWAY_TOKEN", format!("hush-{name}")))
    };

    for name in ["north", "south"] {
        run("apply", name).succeeds().never_says("hush");
        run("plan --check", name).succeeds();
        let record = site.caulk.state().join(format!("clusters/{name}/record.json"));
        assert!(!fs::read_to_string(record).unwrap().contains("hush"));
    }
    let north = "site = north\nlog_level = info\ntoken = hush-north\n";
    let south = "site = south\nlog_level = debug\ntoken = hush-south\n";
    let written = [0, 1, 2].map(|host| site[host].read("/srv/gateway/gateway.conf"));
    assert_eq!(written, [north, north, south]);
}
