use std::os::unix::fs::symlink;

use caulk_host::{Contents, Identity};

use crate::fixture::{Machine, assert_fails};

const VERSION_1: &str = r#"{"version":1,"clusterId":"c","clusterName":"a'\n","hostId":"h"}
"#;

#[test]
fn a_claim_is_stored_in_the_first_format_and_observed() {
    let mut machine = Machine::new();
    let root = machine.path("data/root");
    let facts = machine.host.observe(&root).unwrap();
    assert_eq!((facts.machine.as_str(), facts.identity), (std::env::consts::ARCH, None));
    assert!(machine.tree("").is_empty());

    let identity =
        Identity { cluster_id: "c".into(), cluster_name: "a'\n".into(), host_id: "h".into() };
    machine.host.claim(&root, &identity).unwrap();
    assert_eq!(machine.read("data/root/identity"), VERSION_1);
    assert_eq!(machine.host.observe(&root).unwrap().identity, Some(identity));
}

#[test]
fn an_identity_that_cannot_be_read_is_not_taken_for_none() {
    let mut machine = Machine::new();
    for (text, cause) in [(r#"{"version":2}"#, "a newer caulk"), ("{", "damaged")] {
        machine.write("identity", text);
        assert_fails(machine.host.observe(&machine.root), cause);
    }
}

#[test]
fn removal_stays_with_the_paths_that_it_is_given() {
    let mut machine = Machine::new();
    machine.write("kept/file", "");
    machine.write("gone/file", "");
    symlink("kept", machine.path("link")).unwrap();
    let whole = |path: String| (Contents::Anything, path);
    assert_fails(machine.host.remove(&[whole("no-such-folder".into())]), "not absolute");
    assert_fails(machine.host.remove(&[whole(machine.path("gone/../kept"))]), "does not remove");
    assert_fails(machine.host.remove(&[whole(machine.path("ke\0pt"))]), "NUL");

    let paths = ["gone", "link/", "never", "*"].map(|name| machine.path(name));
    machine.host.remove(&paths.map(whole)).unwrap();
    assert_eq!(machine.tree("").into_keys().collect::<Vec<_>>(), ["kept", "kept/file"]);
}
