use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use caulk_host::{HostError, Synced};

use crate::fixture::{Machine, Node, assert_fails, file, link, tree};

fn upload(machine: &mut Machine, source: &str, destination: &str) -> Result<Synced, HostError> {
    machine.host.upload(machine.path(source).as_ref(), &machine.path(destination))
}

#[test]
fn a_file_goes_into_a_folder_or_to_a_name() {
    let mut machine = Machine::new();
    machine.write("tool", "new");
    machine.write("to/real", "old");
    symlink("real", machine.path("to/link")).unwrap();
    fs::set_permissions(machine.path("tool"), Permissions::from_mode(0o750)).unwrap();
    for destination in ["to", "to/renamed", "to/link"] {
        assert_eq!(
            upload(&mut machine, "tool", destination).unwrap(),
            Synced { files: 1, bytes: 3 }
        );
    }
    let copied = machine.tree("to");
    let tool = Node::File(0o750, "new".into());
    assert_eq!(
        [&copied["tool"], &copied["renamed"], &copied["link"]],
        [&tool, &tool, &link("real")]
    );
    assert_eq!((copied.len(), &*machine.read("to/real")), (4, "new"));
}

#[test]
fn a_folder_is_copied_as_by_scp() {
    let mut machine = Machine::new();
    machine.write("from/sub/file", "text");
    symlink("sub/file", machine.path("from/link")).unwrap();
    upload(&mut machine, "from", "to").unwrap();
    assert_eq!(machine.tree("to"), machine.tree("from"));
    upload(&mut machine, "from/", "to").unwrap();
    assert_eq!(machine.tree("to/from"), machine.tree("from"));
    upload(&mut machine, "from/sub/.", "to").unwrap();
    assert_eq!(machine.read("to/file"), "text");
}

#[test]
fn a_link_to_a_folder_on_the_host_is_followed_and_kept() {
    let mut machine = Machine::new();
    machine.write("from/bin/tool", "new");
    machine.write("to/usr/old", "");
    symlink("usr", machine.path("to/bin")).unwrap();
    upload(&mut machine, "from/.", "to").unwrap();
    assert_eq!((&machine.tree("to")["bin"], &*machine.read("to/usr/tool")), (&link("usr"), "new"));
}

#[test]
fn what_is_missing_is_named() {
    let mut machine = Machine::new();
    // The file is larger than a pipe's buffer, so the host refuses it while it is still being sent.
    machine.write("file", &"exit\n".repeat(500_000));
    assert_fails(upload(&mut machine, "absent", "to"), "absent: No such file");
    assert_fails(upload(&mut machine, "file", "a/b"), "/a/ does not exist");
    assert_fails(upload(&mut machine, "file", "a/"), "/a/ does not exist");
    assert_eq!(upload(&mut machine, "file", "copy").unwrap().files, 1);
}

#[test]
fn a_file_that_is_replaced_keeps_its_mode() {
    let mut machine = Machine::new();
    for name in ["from/one", "from/sub/two", "from/sub/added"] {
        machine.write(name, "new");
        fs::set_permissions(machine.path(name), Permissions::from_mode(0o644)).unwrap();
    }
    for name in ["to/one", "to/sub/two"] {
        machine.write(name, "a longer old text");
        fs::set_permissions(machine.path(name), Permissions::from_mode(0o600)).unwrap();
    }
    let replaced = Node::File(0o600, "new".into());
    upload(&mut machine, "from/one", "to").unwrap();
    assert_eq!(machine.tree("to")["one"], replaced);
    upload(&mut machine, "from/sub", "to").unwrap();
    assert_eq!(machine.tree("to/sub"), tree([("added", file("new")), ("two", replaced)]));
}
