use std::time::Duration;
use std::{fs, thread};

use caulk_host::{HostError, RenderedFile};

use crate::fixture::{FOLDER, Machine, Node, assert_fails, file, link, tree};

fn checkout(
    machine: &mut Machine,
    part: &str,
    keep: &[&str],
    rendered: &[&str],
) -> Result<(), HostError> {
    let keep: Vec<_> = keep.iter().map(|path| path.parse().unwrap()).collect();
    let render = |path: &&str| RenderedFile {
        path: path.parse().unwrap(),
        mode: 0o600,
        bytes: "new".into(),
    };
    let rendered: Vec<_> = rendered.iter().map(render).collect();
    machine.host.checkout(&machine.path("image"), &[part.parse().unwrap()], &keep, &rendered)
}

#[test]
fn all_is_fresh_but_what_is_kept() {
    let mut machine = Machine::new();
    let mut image = tree([
        (".top", file("")),
        ("apps", FOLDER),
        ("apps/a*", FOLDER),
        ("apps/a*/f", file("a")),
        ("apps/ab", file("b")),
        ("apps/c", file("c")),
    ]);
    machine.sync(&image).unwrap();
    for dirty in ["..stray", "apps/a*/f", "apps/ab"] {
        machine.write(&format!("image/work/{dirty}"), "used");
    }
    checkout(&mut machine, "", &["apps/a*", "apps/c"], &["etc/conf"]).unwrap();

    let rendered = Node::File(0o600, "new".into());
    image.extend(tree([("apps/a*/f", file("used")), ("etc", FOLDER), ("etc/conf", rendered)]));
    assert_eq!(machine.tree("image/work"), image);
}

#[test]
fn a_part_is_refreshed_alone() {
    let mut machine = Machine::new();
    machine.sync(&tree([("apps", FOLDER), ("apps/a", FOLDER), ("top", file(""))])).unwrap();
    machine.write("image/work/apps/a/stray", "");
    machine.write("image/work/apps/other", "used");
    checkout(&mut machine, "apps/a", &[], &[]).unwrap();
    checkout(&mut machine, "apps/fileless", &[], &[]).unwrap();
    let paths: Vec<_> = machine.tree("image/work").into_keys().collect();
    assert_eq!(paths, ["apps", "apps/a", "apps/fileless", "apps/other"]);
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let mut machine = Machine::new();
    machine.write("outside/file", "mine");
    let (folder, target) = (machine.path("outside"), machine.path("outside/file"));
    machine.sync(&tree([("folder", link(&folder)), ("file", link(&target))])).unwrap();

    checkout(&mut machine, "", &[], &["file"]).unwrap();
    checkout(&mut machine, "", &["folder/other"], &[]).unwrap();
    assert_fails(checkout(&mut machine, "", &[], &["folder/file"]), "folder is a link");
    assert_fails(checkout(&mut machine, "folder/file", &[], &[]), "folder is not a folder");
    assert_eq!(machine.tree("outside"), tree([("file", file("mine"))]));
}

#[test]
fn staged_files_are_flushed_with_the_working_copy() {
    let mut machine = Machine::new();
    let folder = machine.path("image");
    let is_flushed = || {
        let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
        !names.any(|name| name.to_string_lossy().starts_with("unflushed."))
    };
    for (content, rendered) in [("1", &[][..]), ("2", &["made"])] {
        machine.stage(&tree([("a", file(content))])).unwrap();
        assert!(!is_flushed());
        checkout(&mut machine, ".", &[], rendered).unwrap();
        let pause = |_: &u32| thread::sleep(Duration::from_millis(50));
        assert!((0..2400).inspect(pause).any(|_| is_flushed()));
    }
}
