//! Signatures, and bundles that are not as they were made.

use caulk_e2e::{Caulk, Outcome};

use crate::desk::{Desk, position};

#[test]
fn only_the_given_key_is_trusted() {
    let desk = Desk::new();
    let fingerprint = desk.run("bundle keygen release").succeeds().stdout;
    desk.run("bundle keygen other").succeeds();
    desk.run("bundle keygen other").fails().says("other.key exists");
    desk.create("-o signed.tar --sign release.key").succeeds();
    desk.create("-o unsigned.tar").succeeds();
    desk.create("-o wrong.tar --sign release.pub").fails().says("no Ed25519 private key");

    for key in ["release.pub", &fingerprint] {
        desk.run(&format!("bundle verify signed.tar --key {key}"))
            .succeeds()
            .says(fingerprint.trim());
    }
    desk.run("bundle verify signed.tar").succeeds().says("its signer was not checked");
    desk.run("bundle verify signed.tar --key release.key").fails().says("no Ed25519 public key");
    desk.run("apply --key release.pub").exits(2).says("--bundle");
    for command in ["bundle verify", "apply --bundle", "plan --bundle"] {
        desk.run(&format!("{command} signed.tar --key other.pub")).fails().says(", not by sha256:");
        Outcome::of(
            desk.command(&format!("{command} unsigned.tar")).env("CAULK_BUNDLE_KEY", "release.pub"),
        )
        .fails()
        .says("not signed");
    }
}

#[test]
fn openssl_makes_keys_and_checks_a_bundle_without_caulk() {
    let desk = Desk::new();
    desk.shell(
        "openssl genpkey -algorithm ed25519 -aes256 -pass pass:open -out own.key
                openssl pkey -in own.key -passin pass:open -pubout -out own.pub",
    )
    .succeeds();
    desk.create("-o site.tar --sign own.key").fails().says("CAULK_KEY_PASSPHRASE");
    let create = "bundle create -o site.tar --sign own.key";
    Outcome::of(desk.command(create).env("CAULK_KEY_PASSPHRASE", "shut")).fails().says("is wrong");
    Outcome::of(desk.command(create).env("CAULK_KEY_PASSPHRASE", "open")).succeeds();
    desk.shell(
        "mkdir site; tar -xf site.tar -C site; cd site
         openssl pkeyutl -verify -pubin -inkey ../own.pub -rawin -in SHA256SUMS -sigfile SHA256SUMS.sig
         sha256sum --check --quiet SHA256SUMS
         bin/*/caulk --version",
    )
    .succeeds()
    .prints("caulk ");
}

#[test]
fn a_damaged_bundle_leaves_the_store_as_it_was() {
    let (desk, site) = (Desk::new(), Caulk::new());
    desk.create("-o site.tar").succeeds();
    let whole = desk.read("site.tar");
    let flipped = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        (bytes, "damaged or was altered")
    };
    let places =
        ["madeBy", "kind: Cluster", "ELF", "shop one"].map(|it| position(&whole, it).unwrap());
    let others = [
        flipped(whole.len() - 1),
        (whole[..whole.len() - 2000].to_vec(), "cut short"),
        ([&whole[..], b"x"].concat(), "follows its end"),
        (Vec::new(), "no bundle"),
    ];
    for (bytes, cause) in places.map(flipped).into_iter().chain(others) {
        site.write("bad.tar", bytes);
        for command in ["bundle verify", "apply --bundle"] {
            site.run(&format!("{command} bad.tar")).fails().says("bad.tar").says(cause);
        }
        assert!(!site.state().join("images/blobs").exists());
    }
}

#[test]
fn every_way_into_the_store_heeds_the_trusted_key() {
    let (desk, site) = (Desk::new(), Caulk::new());
    desk.run("bundle keygen release").succeeds();
    desk.run("bundle keygen other").succeeds();
    desk.create("-o signed.tar.gz --sign release.key").succeeds();
    desk.create("-o foreign.tar --sign other.key").succeeds();
    desk.create("-o unsigned.tar").succeeds();
    desk.shell(
        "mkdir bare; tar -xf unsigned.tar -C bare; tar -cf stripped.tar -C bare oci-layout index.json blobs
         gzip -dc signed.tar.gz | sed 's/shop one/shop two/' > altered.tar",
    )
    .succeeds();
    desk.carry("release.pub", &site);
    let trusting = |words: &str| {
        let mut command = site.command(words);
        command.env("CAULK_BUNDLE_KEY", "release.pub");
        command
    };
    for (file, cause) in [
        ("unsigned.tar", "not signed"),
        ("foreign.tar", ", not by sha256:"),
        ("stripped.tar", "admits only signed bundles"),
        ("altered.tar", "damaged or was altered"),
    ] {
        desk.carry(file, &site);
        for command in ["load -i", "run", "check"] {
            Outcome::of(&mut trusting(&format!("{command} {file}"))).fails().says(cause);
        }
        Outcome::with_input(&mut trusting("load"), &desk.read(file)).fails().says(cause);
        site.run(&format!("load --key release.pub -i {file}")).fails().says(cause);
        assert_eq!(site.run("images -q").succeeds().stdout, "");
    }
    desk.carry("signed.tar.gz", &site);
    Outcome::of(&mut trusting("load -t own:1 -i signed.tar.gz")).succeeds();
    assert_eq!(site.run("images -q").succeeds().stdout, "own:1\n");
    Outcome::of(&mut trusting("run signed.tar.gz")).succeeds().says("shop one");
    site.run("load -i stripped.tar").succeeds();
}
