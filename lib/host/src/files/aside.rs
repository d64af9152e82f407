//! Reports of what was in the way of an image's files.

use crate::shell::Stream;

pub(super) const FUNCTIONS: &str = include_str!("../scripts/aside.sh");

/// Something in an image's folder that is not caulk's, and was not overwritten. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spared {
    SetAside {
        path: String,
        place: String,
    },
    /// It was made after the user had agreed to a removal.
    Saved {
        path: String,
        place: String,
    },
    /// It hides files of the image, which could therefore not be put back.
    MountPoint {
        path: String,
    },
}

/// Reports each path that `set_aside` has moved, with its new place. It does so as the output comes,
/// so that a failure loses no report.
pub(super) fn listener<'a>(
    folder: &'a str,
    mut report: impl FnMut(String, String) + 'a,
) -> impl FnMut(Stream, &[u8]) + 'a {
    let (mut text, mut moved) = (Vec::new(), None);
    move |stream, bytes| {
        for &byte in bytes.iter().filter(|_| stream == Stream::Stdout) {
            if byte != 0 {
                text.push(byte);
                continue;
            }
            let name = format!("{folder}/{}", String::from_utf8_lossy(&std::mem::take(&mut text)));
            match moved.take() {
                None => moved = Some(name),
                Some(path) => report(path, name),
            }
        }
    }
}
