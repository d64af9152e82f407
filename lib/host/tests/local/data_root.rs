use caulk_host::Contents;

use crate::fixture::{Machine, Node, file, tree};

fn files(machine: &Machine, folder: &str) -> Vec<String> {
    let files =
        machine.tree(folder).into_iter().filter(|(_, node)| !matches!(node, Node::Folder(_)));
    files.map(|(path, _)| path).collect()
}

#[test]
fn only_caulks_names_are_removed_from_its_folders() {
    let mut machine = Machine::new();
    let digest = "0a".repeat(32);
    let own = [
        &format!("kept/files/{digest}"),
        "kept/images/0123456789ab/pristine/a",
        "kept/record.json",
        "kept/runs/12.jsonl",
        "kept/store/pristine/index.json",
        "kubernetes/kubeadm.yaml",
        "kubernetes/registry/pristine/a",
        "kubernetes/snapshots/20260101T000000Z-before-v1.30.0.db",
        "lease/holder",
        "app/work/a",
    ];
    let theirs = [
        "app/d.png",
        "kept/b.pdf",
        "kept/files/2024",
        "kept/files/a.pdf",
        "kept/images/cat.png",
        "kept/runs/monday.jsonl",
        "kubernetes/notes.yaml",
        "kubernetes/snapshots/by-hand.db",
        "lease/2024",
        "lease/run.sh",
    ];
    own.iter().chain(&theirs).for_each(|path| machine.write(&format!("root/{path}"), ""));
    let folders = [
        (Contents::Image, "app"),
        (Contents::Replica, "kept"),
        (Contents::Kubernetes, "kubernetes"),
        (Contents::Lease, "lease"),
    ];
    let folders = folders.map(|(contents, name)| (contents, machine.path(&format!("root/{name}"))));
    let said = machine.host.remove(&folders).unwrap();
    assert_eq!(files(&machine, "root"), theirs);
    assert_eq!(said.matches("stays, since it holds").count(), 4, "{said}");
    assert_eq!(machine.host.occupied(&folders).unwrap(), folders.map(|(_, path)| path));
}

#[test]
fn a_folder_that_is_absent_empty_or_caulks_is_not_occupied() {
    let mut machine = Machine::new();
    machine.check_out(&tree([("a", file("1"))]), "", &[], &[]).unwrap();
    std::fs::create_dir_all(machine.path("empty/lost+found")).unwrap();
    machine.write("file", "");
    let folders =
        ["absent", "empty", "file", "image"].map(|it| (Contents::Image, machine.path(it)));
    assert_eq!(machine.host.occupied(&folders).unwrap(), [machine.path("file")]);

    assert_eq!(machine.host.remove(&folders[3..]).unwrap(), "");
    assert_eq!(files(&machine, ""), ["file"]);
}
