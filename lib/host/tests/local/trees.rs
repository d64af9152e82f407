use std::fs;
use std::os::unix::fs::symlink;

use caulk_host::Synced;
use proptest::prelude::*;

use crate::fixture::{FOLDER, Machine, Node, Tree, assert_fails, file, link, seeded, tree};

#[test]
fn only_changes_travel() {
    let mut machine = Machine::new();
    let mut image =
        tree([("a", FOLDER), ("a/b", file("one")), ("c", Node::File(0o750, "two".into()))]);
    assert_eq!(machine.sync(&image).unwrap(), Synced { files: 2, bytes: 6 });
    assert_eq!(machine.sync_reading(&image, &Tree::new()).unwrap(), Synced::default());

    image.insert("a/b".into(), file("three"));
    assert_eq!(machine.sync(&image).unwrap(), Synced { files: 1, bytes: 5 });
    assert_eq!(machine.tree("image/pristine"), image);
}

#[test]
fn the_first_format_of_the_manifest_is_written_and_a_later_one_is_refused() {
    let mut machine = Machine::new();
    let image = tree([("a", FOLDER), ("a/b", file("")), ("c", link("a"))]);
    machine.sync(&image).unwrap();
    let version_1 = r#"caulk-manifest 1
["a",{"folder":493}]
["a/b",{"file":[420,"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"]}]
["c",{"link":"a"}]
"#;
    assert_eq!(machine.read("image/manifest"), version_1);

    machine.write("image/manifest", "caulk-manifest 2\n");
    assert_fails(machine.sync(&image), "a newer caulk");
}

#[test]
fn a_broken_transfer_resumes_and_leaves_no_stray_file() {
    let mut machine = Machine::new();
    let big = file(&"x".repeat(5 << 20));
    let first = tree([("a", big.clone()), ("b", file(&"y".repeat(1 << 20))), ("c", file("whole"))]);
    let mut short = first.clone();
    short.insert("c".into(), file("cut"));
    assert_fails(machine.sync_reading(&first, &short), "c: it does not have the size");

    let second = tree([("a", big), ("d", file("new"))]);
    assert_eq!(machine.sync(&second).unwrap(), Synced { files: 1, bytes: 3 });
    assert!(machine.tree("image/pristine") == second);
}

#[test]
fn a_large_file_is_taken_up_where_it_was_cut_unless_its_start_is_wrong() {
    let text = "0123456789".repeat(600_000);
    let cases = [(&text[..5_000_000], 1_000_000), (&text, 0), ("other", 6_000_000)];
    let with_machines = |case| Machine::of_both_kinds().map(|machine| (machine, case));
    for (mut machine, (start, rest)) in cases.into_iter().flat_map(with_machines) {
        let whole = tree([("big", file(&text))]);
        assert_fails(
            machine.sync_reading(&whole, &tree([("big", file(&text[..5_500_000]))])),
            "big",
        );
        std::fs::write(machine.path("image/pristine/big"), start).unwrap();

        assert_eq!(machine.sync(&whole).unwrap(), Synced { files: 1, bytes: rest });
        assert!(machine.tree("image/pristine") == whole);
        assert_eq!(machine.sync(&whole).unwrap(), Synced::default());
    }
}

#[test]
fn files_that_a_power_cut_may_have_lost_are_sent_again() {
    let mut machine = Machine::new();
    let image = tree([("a", file("one"))]);
    machine.sync(&image).unwrap();
    symlink("an earlier boot", machine.path("image/unflushed.0")).unwrap();
    machine.write("image/pristine/a", "");
    assert_eq!(machine.sync(&image).unwrap().files, 1);

    fs::remove_dir_all(machine.path("image/pristine")).unwrap();
    machine.sync(&image).unwrap();
    assert_eq!(machine.tree("image/pristine"), image);
}

#[test]
fn adding_sends_what_is_lacking_and_removes_nothing_even_after_a_power_cut() {
    let mut machine = Machine::new();
    let first =
        tree([("a", FOLDER), ("a/one", file("1")), ("shared", file("s")), ("tag", file("1"))]);
    let second =
        tree([("a", FOLDER), ("a/two", file("2")), ("shared", file("s")), ("tag", file("2"))]);
    let both: Tree = first.clone().into_iter().chain(second.clone()).collect();
    assert_eq!(machine.add(&first).unwrap().files, 3);
    assert_eq!(machine.add(&second).unwrap().files, 2);
    assert_eq!(machine.tree("image/pristine"), both);
    assert_eq!(machine.add(&both).unwrap(), Synced::default());

    symlink("an earlier boot", machine.path("image/unflushed.0")).unwrap();
    machine.write("image/pristine/shared", "");
    assert_eq!(machine.add(&second).unwrap().files, 3);
    assert_eq!(machine.tree("image/pristine"), both);
}

#[test]
fn what_was_withdrawn_is_sent_again_and_nothing_else_is() {
    let mut machine = Machine::new();
    let all = tree([("a", FOLDER), ("a/one", file("1")), ("a-b", FOLDER), ("a-b/two", file("22"))]);
    machine.add(&all).unwrap();
    let paths = ["a", "absent"].map(|path| path.parse().unwrap());
    machine.host.withdraw(&machine.path("image"), &paths).unwrap();
    assert_eq!(machine.tree("image/pristine"), tree([("a-b", FOLDER), ("a-b/two", file("22"))]));
    assert_eq!(machine.add(&all).unwrap(), Synced { files: 1, bytes: 1 });
    assert_eq!(machine.tree("image/pristine"), all);
}

#[test]
fn only_what_cannot_be_borrowed_travels() {
    let mut machine = Machine::new();
    let offer = [("a", FOLDER), ("a/b", file("lent")), ("lost", file("22")), ("mode", file("1"))];
    machine.stage(&tree(offer)).unwrap();
    fs::rename(machine.path("image"), machine.path("lender")).unwrap();
    fs::remove_file(machine.path("lender/pristine/lost")).unwrap();

    let private = Node::File(0o600, "1".into());
    let image = tree([("b", file("lent")), ("lost", file("22")), ("mode", private)]);
    machine.borrow(&image, "absent");
    machine.borrow(&image, "lender");
    assert_eq!(machine.sync(&image).unwrap(), Synced { files: 2, bytes: 3 });
    assert_eq!(machine.tree("image/pristine"), image);

    machine.borrow(&image, "lender");
    assert_eq!(machine.sync(&image).unwrap(), Synced::default());
    machine.sync(&tree([("b", file("other"))])).unwrap();
    assert_eq!(machine.read("lender/pristine/a/b"), "lent");
}

#[test]
fn a_private_file_replaces_what_was_there_and_gets_its_folders() {
    let mut machine = Machine::new();
    machine.write("etc/old", "readable by all");
    let old = machine.path("etc/old");
    let new = machine.path("etc/a/new");
    let text = "-n '$(x)' %s \\0\n\n";
    machine.host.write_private([(&*old, ""), (&*new, text)]).unwrap();
    let private = |text: &str| Node::File(0o600, text.to_owned());
    let expected =
        tree([("a", Node::Folder(0o700)), ("a/new", private(text)), ("old", private(""))]);
    assert_eq!(machine.tree("etc"), expected);
    let folder = machine.path("etc/a");
    assert_fails(machine.host.write_private([(&*folder, "")]), "is a folder");
}

#[test]
fn nothing_is_written_through_a_link() {
    let mut machine = Machine::new();
    machine.write("outside/file", "mine");
    let outside = link(&machine.path("outside"));
    assert_fails(
        machine.sync(&tree([("a", outside.clone()), ("a/file", file(""))])),
        "not a folder",
    );

    machine.sync(&tree([("a", outside)])).unwrap();
    machine.sync(&tree([("a", FOLDER), ("a/file", file("theirs"))])).unwrap();
    machine.sync(&Tree::new()).unwrap();
    assert_eq!(machine.read("outside/file"), "mine");
}

/// Random trees with few names, so that the same path is a file, a folder and a link in turn.
fn trees() -> impl Strategy<Value = Tree> {
    let long = "long ".repeat(30);
    let names = vec!["a".to_owned(), "-x".into(), ".é\n".into(), r"*'\t".into(), long.clone()];
    let path = prop::collection::vec(prop::sample::select(names), 1..3).prop_map(|it| it.join("/"));
    let nodes = vec![
        FOLDER,
        FOLDER,
        Node::Folder(0o700),
        file(""),
        file("text"),
        Node::File(0o777, "text".into()),
        link("a"),
        link("..//./b/"),
        link(&format!("/{long}//")),
    ];
    prop::collection::btree_map(path, prop::sample::select(nodes), 0..25).prop_map(|mut tree| {
        let all = tree.clone();
        let in_folder = |(parent, _)| matches!(all.get(parent), Some(Node::Folder(_)));
        tree.retain(|path, _| {
            all.get_key_value(path).unwrap().0.split_once('/').is_none_or(in_folder)
        });
        tree
    })
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn any_tree_follows_any_other(images in prop::collection::vec(trees(), 3)) {
        let mut machine = Machine::new();
        for image in images {
            machine.sync(&image).unwrap();
            prop_assert_eq!(&machine.tree("image/pristine"), &image);
            prop_assert_eq!(machine.check_out(&image, "", &[], &[]).unwrap(), []);
            prop_assert_eq!(&machine.tree("image/work"), &image);
        }
    }
}
