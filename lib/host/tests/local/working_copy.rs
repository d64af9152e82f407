use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use caulk_host::PreservedFile;
use caulk_image::Digest;

use crate::fixture::{FOLDER, Machine, Node, Tree, assert_fails, file, link, tree};

fn refresh(machine: &mut Machine, image: &Tree) -> Vec<PreservedFile> {
    machine.check_out(image, "", &[], &[]).unwrap()
}

/// Each path in the working copy that was set aside, with its new place.
fn set_aside(machine: &Machine, spared: Vec<PreservedFile>) -> Vec<(String, String)> {
    let work = machine.path("image/work/");
    let pair = |spared| match spared {
        PreservedFile::SetAside { path, place } => (path.replace(&work, ""), place),
        other => panic!("{other:?}"),
    };
    let mut pairs: Vec<_> = spared.into_iter().map(pair).collect();
    pairs.sort();
    pairs
}

fn foreign(machine: &mut Machine, part: &str) -> Vec<String> {
    let folder = machine.path("image");
    let part = part.parse().unwrap();
    let found = machine.host.foreign_files(&folder, &part, &machine.rendered_before).unwrap();
    found.into_iter().flat_map(|(_, paths)| paths).collect()
}

#[test]
fn the_images_files_are_put_back_but_for_those_that_are_kept() {
    let mut machine = Machine::new();
    let mut image = tree([
        (".top", file("")),
        ("apps", FOLDER),
        ("apps/a*", FOLDER),
        ("apps/a*/f", file("a")),
        ("apps/ab", file("b")),
        ("apps/c", file("c")),
    ]);
    for dirty in ["..stray", "apps/a*/f", "apps/ab"] {
        machine.write(&format!("image/work/{dirty}"), "used");
    }
    machine.check_out(&image, "", &["apps/a*", "apps/c"], &[("etc/conf", "new")]).unwrap();

    image.extend(tree([
        ("..stray", file("used")),
        ("apps/a*/f", file("used")),
        ("etc", FOLDER),
        ("etc/conf", Node::File(0o600, "new".into())),
    ]));
    assert_eq!(machine.tree("image/work"), image);
}

#[test]
fn a_part_is_refreshed_alone() {
    let mut machine = Machine::new();
    let mut image = tree([("apps", FOLDER), ("apps/a", FOLDER), ("top", file(""))]);
    machine.check_out(&image, "apps/a", &[], &[("apps/a/old", "1")]).unwrap();
    image.insert("apps/a/new".into(), file("2"));
    machine.check_out(&image, "apps/a", &[], &[]).unwrap();
    machine.check_out(&image, "apps/fileless", &[], &[]).unwrap();
    let paths: Vec<_> = machine.tree("image/work").into_keys().collect();
    assert_eq!(paths, ["apps", "apps/a", "apps/a/new", "apps/fileless"]);
}

#[test]
fn an_upgrade_removes_only_what_caulk_placed() {
    let mut machine = Machine::new();
    let old = [("bare", FOLDER), ("bare/a", file("1")), ("data", FOLDER), ("data/a", file("1"))];
    machine.check_out(&tree(old), "", &[], &[("etc/conf", "1")]).unwrap();
    machine.write("image/work/data/db", "orders");
    fs::set_permissions(machine.path("image/work/data"), Permissions::from_mode(0o700)).unwrap();

    assert_eq!(refresh(&mut machine, &tree([("new", file("2"))])), []);
    let left = [("data", Node::Folder(0o700)), ("data/db", file("orders")), ("new", file("2"))];
    assert_eq!(machine.tree("image/work"), tree(left));
}

#[test]
fn whatever_is_in_the_way_of_a_new_version_is_set_aside() {
    let mut machine = Machine::new();
    let odd = "-e d\\i\nted";
    let old = [("dropped", file("1")), (odd, file("1")), ("own", FOLDER), ("own/a", file("1"))];
    refresh(&mut machine, &tree(old));
    for name in ["dropped", odd, "file", "folder/db", "own/db", "same"] {
        machine.write(&format!("image/work/{name}"), name);
    }
    let new = tree([
        (odd, file("2")),
        ("file", FOLDER),
        ("file/a", file("2")),
        ("folder", file("2")),
        ("own", link("file")),
        ("same", file("2")),
    ]);
    let spared = refresh(&mut machine, &new);
    assert_eq!(machine.tree("image/work"), new);

    let moved = set_aside(&machine, spared);
    let paths: Vec<_> = moved.iter().map(|(path, _)| path.as_str()).collect();
    assert_eq!(paths, [odd, "dropped", "file", "folder", "own", "same"]);
    for (path, place) in moved {
        let inner = if ["folder", "own"].contains(&&*path) { "/db" } else { "" };
        assert_eq!(fs::read_to_string(place + inner).unwrap(), path + inner);
    }
}

#[test]
fn each_version_of_a_changed_file_is_set_aside_once() {
    let mut machine = Machine::new();
    let image = tree([("conf", file("built"))]);
    refresh(&mut machine, &image);
    for text in ["one", "two", "one", "two", "one"] {
        machine.write("image/work/conf", text);
        let spared = refresh(&mut machine, &image);
        assert_eq!(fs::read_to_string(&set_aside(&machine, spared)[0].1).unwrap(), text);
    }
    let aside = machine.tree("image/aside").into_values().filter(|node| *node != FOLDER);
    assert_eq!(aside.count(), 2);

    fs::set_permissions(machine.path("image/work/conf"), Permissions::from_mode(0o755)).unwrap();
    assert_eq!(refresh(&mut machine, &image), []);
    assert_eq!(machine.tree("image/work"), image);
}

#[test]
fn a_working_copy_with_no_ledger_is_known_by_its_manifest_and_the_record() {
    let mut machine = Machine::new();
    let old = tree([("conf", file("plain")), ("old", file("1")), ("run", file("1"))]);
    machine.check_out(&old, "", &[], &[("conf", "a"), ("etc/made", "b")]).unwrap();
    fs::remove_file(machine.path("image/placed")).unwrap();
    machine.write("image/work/db", "orders");
    let recorded =
        |(path, text): (&str, &str)| (path.parse().unwrap(), Digest::of(text.as_bytes()));
    machine.rendered_before = [("conf", "a"), ("etc/made", "b")].map(recorded).into();
    assert_eq!(foreign(&mut machine, ""), ["db"]);

    assert_eq!(refresh(&mut machine, &tree([("run", file("2"))])), []);
    assert_eq!(machine.tree("image/work"), tree([("db", file("orders")), ("run", file("2"))]));
}

#[test]
fn what_was_added_changed_or_set_aside_is_foreign() {
    let mut machine = Machine::new();
    let image = [("app", FOLDER), ("app/a", file("1")), ("b", file("1")), ("bare", FOLDER)];
    let image = tree(image.into_iter().chain([("l", link("app"))]));
    machine.check_out(&image, "", &[], &[("app/made", "1")]).unwrap();
    assert!(foreign(&mut machine, "").is_empty());

    for name in ["app/data/db", "b"] {
        machine.write(&format!("image/work/{name}"), "theirs");
    }
    fs::create_dir(machine.path("image/work/new")).unwrap();
    assert_eq!(foreign(&mut machine, ""), ["app/data/db", "b", "new/"]);
    assert_eq!(foreign(&mut machine, "app"), ["data/db"]);
    refresh(&mut machine, &image);
    let listed = foreign(&mut machine, "");
    assert!(matches!(&listed[..], [_, _, aside] if aside.ends_with("Z/work/b")), "{listed:?}");
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let mut machine = Machine::new();
    machine.write("outside/file", "mine");
    let folder = machine.path("outside");
    let target = machine.path("outside/file");
    let image = tree([("folder", link(&folder)), ("file", link(&target))]);

    machine.check_out(&image, "", &[], &[("file", "new")]).unwrap();
    machine.check_out(&image, "", &["folder/other"], &[]).unwrap();
    assert_fails(machine.check_out(&image, "", &[], &[("folder/file", "")]), "folder is a link");
    assert_fails(machine.check_out(&image, "folder/file", &[], &[]), "folder is a link");

    // The link leads to a file that is just like caulk's own.
    refresh(&mut machine, &tree([("etc", FOLDER), ("etc/file", file("mine"))]));
    fs::remove_dir_all(machine.path("image/work/etc")).unwrap();
    symlink(&folder, machine.path("image/work/etc")).unwrap();
    refresh(&mut machine, &tree([("etc", FOLDER), ("etc/other", file(""))]));
    assert_eq!(machine.tree("outside"), tree([("file", file("mine"))]));
}

#[test]
fn files_that_a_power_cut_has_emptied_are_put_back_and_not_set_aside() {
    let mut machine = Machine::new();
    let image = tree([("run", file("work"))]);
    machine.check_out(&image, "", &[], &[("conf", "1")]).unwrap();
    symlink("an earlier boot", machine.path("image/unflushed.0")).unwrap();
    for name in ["pristine/run", "work/run", "work/conf"] {
        machine.write(&format!("image/{name}"), "");
    }
    assert_eq!(machine.check_out(&image, "", &[], &[("conf", "1")]).unwrap(), []);
    assert_eq!(machine.read("image/work/run") + &machine.read("image/work/conf"), "work1");
}

#[test]
fn staged_files_are_flushed_before_the_working_copy_is_ready() {
    let mut machine = Machine::new();
    let image = tree([("a", file("1"))]);
    let is_flushed =
        |machine: &Machine| !machine.tree("image").keys().any(|it| it.starts_with("unflushed."));
    machine.stage(&image).unwrap();
    assert!(!is_flushed(&machine));
    refresh(&mut machine, &tree([("a", file("2"))]));
    assert!(is_flushed(&machine));
}

#[test]
fn a_changed_pristine_file_is_set_aside_too() {
    let mut machine = Machine::new();
    let image = tree([("a", file("1")), ("b", file("1"))]);
    refresh(&mut machine, &image);
    machine.write("image/pristine/a", "edited");
    let mut spared = Vec::new();
    machine.host.invalidate_pristine(&machine.path("image"), &mut |it| spared.push(it)).unwrap();
    let [PreservedFile::SetAside { place, .. }] = &spared[..] else { panic!("{spared:?}") };
    assert_eq!(fs::read_to_string(place).unwrap(), "edited");
    assert_eq!(machine.sync(&image).unwrap().files, 2);
}
