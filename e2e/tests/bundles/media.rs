//! Bundles in parts, and through pipes.

use std::fs;

use caulk_e2e::{Caulk, Outcome};

use crate::desk::Desk;

const READERS: [&str; 6] =
    ["bundle verify", "bundle sbom", "plan --bundle", "apply --bundle", "load -i", "run"];

#[test]
fn every_reader_takes_the_first_part_and_names_one_that_is_missing_or_damaged() {
    let (desk, site) = (Desk::new(), Caulk::new());
    desk.create("-o whole.tar").succeeds();
    desk.create("-o site.tar --split 4KiB").succeeds().says("site.tar.001 to site.tar.00");
    desk.shell("cat site.tar.0* | cmp - whole.tar; sha256sum --check site.tar.parts.sha256")
        .succeeds();
    desk.shell(&format!("cp site.tar.* '{}'", site.home().display())).succeeds();

    let mut damaged = desk.read("site.tar.003");
    damaged[2000] ^= 1;
    site.write("site.tar.003", damaged);
    fs::remove_file(site.home().join("site.tar.002")).unwrap();
    for reader in READERS {
        let outcome = site.run(&format!("{reader} site.tar.001")).fails();
        outcome.says("site.tar.002 is missing").says("site.tar.003 is damaged");
    }
    assert_eq!(site.run("images -q").stdout, "");

    ["site.tar.002", "site.tar.003"].into_iter().for_each(|name| desk.carry(name, &site));
    for mistaken in ["site.tar", "site.tar.002"] {
        site.run(&format!("apply --bundle {mistaken}"))
            .fails()
            .says("the first part, site.tar.001");
    }
    for reader in READERS.into_iter().chain(["bundle list"]) {
        site.run(&format!("{reader} site.tar.001")).succeeds();
    }
    desk.create("-o update.tar --since site.tar.001").succeeds().prints("left out");
    desk.create("-o site.tar --split 4KiB --since site.tar.001")
        .fails()
        .says("an input of this command");
}

#[test]
fn a_shorter_bundle_is_read_among_the_parts_of_a_longer_one() {
    let (desk, site) = (Desk::new(), Caulk::new());
    for (text, flags) in [("shop one", "--split 512"), ("shop two", "--split 1GiB")] {
        desk.image("shop:1", "", text);
        desk.create(&format!("-o site.tar.gz {flags}")).succeeds();
        desk.shell(&format!("cp site.tar.gz.0* '{}'", site.home().display())).succeeds();
        site.run("apply --bundle site.tar.gz.001").succeeds().says(text);
    }
    assert!(site.home().join("site.tar.gz.002").exists());
    assert!(!desk.home().join("site.tar.gz.002").exists());
}

#[test]
fn a_dash_is_standard_output_or_input() {
    let (desk, site) = (Desk::new(), Caulk::new());
    desk.create("-o site.tar").succeeds();
    let bundle = desk.read("site.tar");
    assert_eq!(desk.create("-o -").succeeds().stdout, String::from_utf8_lossy(&bundle));
    assert!(!desk.home().join("-").exists());
    for reader in ["bundle list", "bundle verify", "bundle sbom", "plan --bundle", "apply --bundle"]
    {
        Outcome::with_input(&mut site.command(&format!("{reader} -")), &bundle).succeeds();
    }
    assert_eq!(site.run("images -q").stdout, "shop:1\n");
    let cut = &bundle[..bundle.len() - 2000];
    Outcome::with_input(&mut site.command("apply --bundle -"), cut).fails().says("standard input");

    site.run("apply --bundle - -f -").exits(2).says("cannot both be standard input");
    desk.create("-o - --split 4GiB").exits(2).says("--split needs a file");
    desk.run_at_terminal("bundle create -o -", "").fails().says("not for a terminal");
    site.run_at_terminal("bundle list -", "").fails().says("is a terminal");
}
