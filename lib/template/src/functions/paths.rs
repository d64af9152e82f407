//! Paths with slashes, as text. No file is touched.

use bstr::ByteSlice;

use crate::{Functions, Text};

pub(super) fn register(functions: &mut Functions) {
    functions.add_all(&["isAbs", "osIsAbs"], |path: Text| path.starts_with(b"/"));
    functions.add_all(&["clean", "osClean"], |path: Text| clean(&path));
    functions.add_all(&["dir", "osDir"], |path: Text| clean(split(&path).0));
    functions.add_all(&["base", "osBase"], |path: Text| {
        let last = path.rsplit_str("/").find(|name| !name.is_empty());
        last.unwrap_or(if path.is_empty() { b"." } else { b"/" }).to_vec()
    });
    functions.add_all(&["ext", "osExt"], |path: Text| {
        let name = split(&path).1;
        name[name.rfind_byte(b'.').unwrap_or(name.len())..].to_vec()
    });
}

/// Splits after the last slash.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

fn clean(path: &[u8]) -> Vec<u8> {
    let rooted = path.starts_with(b"/");
    let mut names: Vec<&[u8]> = Vec::new();
    for name in path.split_str("/") {
        match name {
            b"" | b"." => {}
            b".." if rooted || names.last().is_some_and(|last| last != b"..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let start: &[u8] = match (rooted, names.is_empty()) {
        (true, _) => b"/",
        (false, true) => b".",
        (false, false) => b"",
    };
    [start, &bstr::join("/", names)].concat()
}
