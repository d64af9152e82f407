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
    /// It hides files of the image, which could therefore not be put back.
    MountPoint {
        path: String,
    },
}

/// Turns the output of `set_aside` into reports as it comes, so that a failure loses none of them.
pub(super) fn listener<'a>(
    folder: &'a str,
    report: &'a mut dyn FnMut(Spared),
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
                Some(path) => report(Spared::SetAside { path, place: name }),
            }
        }
    }
}
