//! Keys and passwords on their way into images and bundles.

use caulk_e2e::{Caulk, Outcome};

use crate::desk::{Desk, clusterfile};

const ALL: &str = "FROM scratch\nCOPY . .\n";

/// No test connects to this host.
fn with_login(ssh: &str, more: &str) -> String {
    let hosts = "[{ips: [192.0.2.2], roles: [master]}]";
    clusterfile(&format!("{{image: [shop:1], hosts: {hosts}, ssh: {{{ssh}}}, {more}}}"))
}

fn build(desk: &Desk) -> Outcome {
    desk.run("build -t shop:1 src")
}

/// Builds `src` as `shop:1` on a machine that knows none of the desk's keys, and brings it over.
fn build_elsewhere(desk: &Desk) {
    let other = Caulk::new();
    let [folder, archive] =
        ["src", "shop.tar"].map(|it| desk.home().join(it).display().to_string());
    other.run(&format!("build -t shop:1 {folder}")).succeeds();
    other.run(&format!("save shop:1 -o {archive}")).succeeds();
    desk.run("load -i shop.tar").succeeds();
}

#[test]
fn a_build_refuses_a_key_that_signs_bundles() {
    let desk = Desk::new();
    desk.write("src/Kubefile", ALL);
    desk.run("bundle keygen src/release").succeeds();
    build(&desk).fails().says("release.key holds").says(".dockerignore");
    desk.write("src/.dockerignore", "release.key");
    build(&desk).succeeds().never_says("warning");

    desk.shell("mkdir src/deep; mv src/release.key src/deep/other; rm src/release.pub").succeeds();
    build(&desk).fails().says("deep/other holds a key that signs bundles");

    // A key that caulk did not make is known by its public half.
    desk.shell(
        "rm -r src/deep; openssl genpkey -algorithm ed25519 -out src/own.key
         openssl pkey -in src/own.key -pubout -out own.pub",
    )
    .succeeds();
    build(&desk).succeeds().says("own.key (a private key)");
    let mut trusting = desk.command("build -t shop:1 src");
    Outcome::of(trusting.env("CAULK_BUNDLE_KEY", "own.pub")).fails().says("own.key holds");
    desk.shell("mv own.pub src").succeeds();
    build(&desk).fails().says("own.key holds the signing key");
}

#[test]
fn a_bundle_refuses_its_signing_key_wherever_it_lies() {
    let desk = Desk::new();
    desk.shell("openssl genpkey -algorithm ed25519 -out own.key").succeeds();
    for (hide, kubefile) in [
        ("cp own.key src/a", ALL),
        ("sed 's/^/    /; s/$/\\r/' own.key > src/a", ALL),
        ("echo key: $(base64 -w0 own.key) > src/a", ALL),
        ("openssl pkey -in own.key -outform DER -out src/a", ALL),
        ("tar -czf in.tgz own.key; tar -czf src/a in.tgz", ALL),
        ("{ head -c 1310690 /dev/zero; cat own.key; } > src/a", ALL),
        ("cp own.key src/a; touch src/b", "FROM scratch\nCOPY a a\nCOPY b a"),
    ] {
        desk.shell(&format!("rm -rf src; mkdir src; {hide}")).succeeds();
        desk.write("src/Kubefile", kubefile);
        build_elsewhere(&desk);
        desk.create("-o site.tar --sign own.key").fails().says("holds the signing key own.key");
        assert!(!desk.home().join("site.tar").exists(), "{hide}");
    }

    desk.run("tag shop:1 a.test/web:1").succeeds();
    desk.build("shop:1", "FROM scratch\nCMD true", &[("images/shim/list", "a.test/web:1")]);
    desk.create("-o site.tar --sign own.key").fails().says("a of a.test/web:1 holds the signing");

    desk.image("shop:1", "", "clean");
    desk.create("-o site.tar --sign own.key").succeeds().never_says("warning");
    let key = serde_json::to_string(&String::from_utf8(desk.read("own.key")).unwrap()).unwrap();
    desk.clusterfile(&format!("{{image: [shop:1], configs: [{{name: c, path: k, data: {key}}}]}}"));
    desk.create("-o site.tar --sign own.key").fails().says("spec.configs.data holds the signing");
}

#[test]
fn the_ssh_key_is_refused_and_its_public_half_is_not() {
    for kind in ["ed25519", "ecdsa", "rsa", "ecdsa -m PEM", "rsa -m PEM", "ed25519 -N secret"] {
        let desk = Desk::new();
        desk.write("src/Kubefile", ALL);
        desk.shell(&format!("ssh-keygen -q -N '' -f login -t {kind}; cp login.pub src")).succeeds();
        desk.write("Clusterfile", with_login("pk: login", ""));
        build(&desk).succeeds();
        desk.create("-o site.tar").succeeds().never_says("warning");
        desk.create("-o login").fails().says("an input of this command");

        desk.shell("cp login src/copy").succeeds();
        build(&desk).succeeds().says("copy (a private key)");
        desk.create("-o site.tar").fails().says("copy of shop:1 holds the SSH key");
        desk.run("run ./src --masters 127.0.0.1:1 -i login").fails().says("copy holds the SSH key");
        desk.shell("mkdir .ssh; mv login .ssh/id").succeeds();
        build(&desk).fails().says("copy holds the SSH key");
    }
}

#[test]
fn the_ssh_password_is_refused() {
    let desk = Desk::new();
    desk.write("src/Kubefile", ALL);
    let with = |password: &str| with_login(&format!("passwd: {password}"), "");
    desk.write("src/Clusterfile", with("root"));
    build(&desk).fails().says("Clusterfile holds the SSH password");
    desk.write("src/Clusterfile", with("'ref+env://WORD'"));
    desk.write("src/notes", "Log in as root with s3cret-value.");
    build(&desk).succeeds().never_says("warning");

    // A word that any file may hold is looked for only where a Clusterfile has its password.
    desk.write("Clusterfile", with("root"));
    desk.create("-o site.tar").succeeds();
    desk.write("Clusterfile", with("s3cret-value"));
    let refusal = desk.create("-o site.tar").fails().never_says("s3cret-value");
    refusal.says("notes of shop:1 holds the SSH password");

    desk.image("shop:1", "", "clean");
    desk.write("Clusterfile", with_login("passwd: s3cret-value", "env: [A=s3cret-value]"));
    desk.create("-o site.tar").fails().says("A holds the SSH password");
}

#[test]
fn other_credentials_are_named_and_not_shown() {
    let desk = Desk::new();
    desk.write("src/Kubefile", format!("{ALL}ENV API_TOKEN=s3cret-value REGION=north"));
    desk.write("src/admin.conf", "clusters: []\nusers: [{name: a, user: {token: s3cret-value}}]");
    desk.write("src/app.env", "DB_PASSWORD=s3cret-value\nCOLOUR=purple");
    desk.write("src/db.yaml", "url: mysql://me:s3cret-value@db/x");
    desk.write("src/plain.yaml", "url: mysql://db:3306/x");
    desk.shell("openssl genpkey -algorithm ed25519 -out src/tls.key").succeeds();
    desk.clusterfile(
        "{image: [shop:1], env: ['DATABASE_URL=postgres://me:s3cret-value@db/x', SIZE=large],
          configs: [{name: c, path: a, data: 'amqp://me:s3cret-value@mq'}]}",
    );
    let built = build(&desk).succeeds();
    let packed =
        desk.create("-o site.tar").succeeds().says("DATABASE_URL").says("spec.configs.data");
    for mut outcome in [built, packed] {
        for name in ["API_TOKEN", "admin.conf", "DB_PASSWORD in app.env", "db.yaml", "tls.key"] {
            outcome = outcome.says(name);
        }
        for other in ["s3cret-value", "REGION", "COLOUR", "plain.yaml", "SIZE"] {
            assert!(!outcome.stderr.contains(other), "{outcome}");
        }
    }
}
