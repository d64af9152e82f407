//! Reports the files that were moved or left alone because they were in the way of an image's.

use crate::shell::Stream;

pub(super) const FUNCTIONS: &[&str] = &[include_str!("../scripts/aside.sh")];

/// Something in an image's folder that caulk did not place, and so did not overwrite or delete. The
/// paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreservedFile {
    SetAside {
        path: String,
        place: String,
    },
    /// A file that was created after the user had confirmed a removal, and was moved to safety.
    Saved {
        path: String,
        place: String,
    },
    /// A mount point that hides files of the image, which therefore could not be restored.
    MountPoint {
        path: String,
    },
}

/// Reports each path that `set_aside` has moved, with its new place. It reports as the output
/// arrives, so that a later failure loses no report.
pub(super) fn listener<'a>(
    folder: &'a str,
    mut report: impl FnMut(String, String) + 'a,
) -> impl FnMut(Stream, &[u8]) + 'a {
    let mut text = Vec::new();
    let mut moved = None;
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
