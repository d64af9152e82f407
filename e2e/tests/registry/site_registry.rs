//! Pushes to a registry that others use too.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use caulk_base::Diagnostic;
use caulk_e2e::{Caulk, Registry, reply};
use caulk_image::Platform;
use caulk_oci::Store;
use caulk_registry::client::{Destination, Registries, carried_images};

use crate::nodes::{attach, stock};
use crate::operator::{BOTH_PLATFORMS, Operator, foreign_platform};

/// The digests of this machine's platform and of the other one under a tag.
#[track_caller]
fn platforms(caulk: &Caulk, name: &str) -> [String; 2] {
    let index = caulk.manifest_in_registry(name);
    [Platform::native(), foreign_platform().parse().expect("a platform")].map(|platform| {
        let mut entries = index["manifests"].as_array().into_iter().flatten();
        let entry = entries.find(|it| it["platform"]["architecture"] == platform.architecture());
        entry.unwrap_or_else(|| panic!("no {platform} in {index}"))["digest"]
            .as_str()
            .expect("a digest")
            .into()
    })
}

fn push_carried(caulk: &Caulk, to: &str) -> Result<Vec<String>, Diagnostic> {
    let store = Store::open(&caulk.state().join("images"))?;
    let image = store.resolve(&"app:1".parse()?)?.expect("app:1 is built");
    let to: Destination = to.parse()?;
    Registries::default().push_carried(&store, &image, &|it| to.name_for(it), &|_| (), &|_| ())?;
    let images = carried_images(&store, &image)?.into_iter();
    Ok(images.map(|it| format!("{} {}", it.name, it.digest.expect("one digest"))).collect())
}

#[test]
fn no_push_takes_a_platform_from_a_tag() {
    let (maker, caulk) = (Caulk::new(), Caulk::new());
    let hub = maker.debian_registry();
    let (name, native) =
        (format!("{hub}/team/web:1"), format!("--platform {}", Platform::native()));
    let whole = maker.image(&name, BOTH_PLATFORMS, "one");
    maker.run(&format!("push {name}")).succeeds();
    let [_, other] = platforms(&maker, &name);

    attach(&caulk, &[&name]);
    stock(&caulk, false);
    let publish = format!("node publish node/pristine --to {hub}");
    caulk.run(&publish).succeeds().never_says("warning");
    caulk.run(&format!("push {name}")).succeeds().prints(&whole).says("stays as it is");
    caulk.run(&format!("pull {name}")).succeeds();
    caulk.run(&format!("push {name}")).succeeds().prints(&whole).never_says("warning");
    assert_eq!(caulk.digest_in_registry(&name), whole);

    let two = caulk.image(&name, &native, "two");
    attach(&caulk, &[&name]);
    stock(&caulk, false);
    caulk.run(&publish).succeeds().says(&format!("that it had for {}", foreign_platform()));
    assert_eq!(platforms(&caulk, &name), [two, other.clone()]);
    caulk.run(&publish).succeeds().never_says("warning");

    let three = caulk.image(&name, &native, "three");
    let joined = caulk.line(&format!("push {name}"));
    assert_eq!(caulk.digest_in_registry(&name), joined);
    assert_eq!(platforms(&caulk, &name), [three.clone(), other]);

    caulk.build_app(&native, &[]).succeeds();
    caulk.run(&format!("push app:1 {name}")).fails().says("would lose").says("--force");
    assert_eq!(caulk.line(&format!("push --force {name}")), three);
    assert_eq!(caulk.digest_in_registry(&name), three);
}

#[test]
fn carried_images_are_pushed_by_name_or_all_at_once() {
    let (maker, caulk) = (Caulk::new(), Caulk::new());
    let writer = Registry::debian(&maker.home().join("src/registry"));
    let old = maker.image("old:1", "", "in a folder");
    maker.run(&format!("push old:1 {writer}/team/old:1")).succeeds();
    let web = maker.image("web:1", "", "official");
    let db = maker.image("a.test/db:2", BOTH_PLATFORMS, "pinned");
    let list = format!("web:1\na.test/db:2@{db}");
    maker
        .build_app("", &[("Kubefile", "FROM scratch\nCOPY . ."), ("images/shim/list", &list)])
        .succeeds();
    maker.run("save -o app.tar app:1").succeeds();
    caulk.run(&format!("load -i {}/app.tar", maker.home().display())).succeeds();

    let hub = caulk.debian_registry();
    for (name, digest) in [("web:1", &web), ("a.test/db:2", &db), ("b.test/team/old:1", &old)] {
        assert_eq!(caulk.line(&format!("push {name} {hub}/one:1 --force")), *digest);
    }
    caulk.run(&format!("push b.test/db:2 {hub}/one:1")).fails().says("not in the store");
    caulk.run(&format!("push --rm web:1 {hub}/one:1")).fails().says("leave out --rm");

    // The tag of a pinned name is only informative, so the site's stays.
    caulk.run(&format!("push web:1 {hub}/site/db:2")).succeeds();
    let listed = push_carried(&caulk, &format!("{hub}/site")).unwrap();
    assert_eq!(
        listed,
        [format!("team/old:1 {old}"), format!("web:1 {web}"), format!("a.test/db:2@{db} {db}")]
    );
    let pinned = format!("db@{db}");
    for (name, digest) in
        [("library/web:1", &web), ("team/old:1", &old), (&pinned, &db), ("db:2", &web)]
    {
        assert_eq!(caulk.digest_in_registry(&format!("{hub}/site/{name}")), *digest);
    }

    let namesakes = ["a.test/web:1", "b.test/web:1"];
    namesakes.iter().for_each(|name| _ = caulk.image(name, "", name));
    attach(&caulk, &namesakes);
    assert!(push_carried(&caulk, &hub.to_string()).unwrap_err().message.contains("would both be"));
}

/// The server stands in for a proxy with a limit, which answers a large body's head and hangs up.
#[test]
fn a_size_limit_is_named_although_the_server_reads_no_body() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let status = match stream.fill_buf().unwrap_or_default().get(..4) {
                Some(b"GET ") => 200,
                Some(b"HEAD") => 404,
                Some(b"POST") => 202,
                Some(b"PUT ") => 413,
                _ => 400,
            };
            // Only the layer has a length of 20 MB.
            let head = String::from_utf8_lossy(stream.buffer()).into_owned();
            let is_small = status == 413 && !head.contains("content-length: 2001");
            let answer = reply(if is_small { 201 } else { status }, &["Location: /v2/up"], "");
            stream.get_mut().write_all(&answer).ok();
        }
    });
    let caulk = Caulk::new();
    caulk.image("big:1", "", &"x".repeat(20_010_000));
    caulk.run(&format!("push big:1 {address}/big:1")).fails().says("413").says("size limit");
}
