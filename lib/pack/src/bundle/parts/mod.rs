//! A bundle in parts: `site.tar.001` and on, for media that hold no large file.
//!
//! The parts are plain cuts, so `cat` joins them. A list of their checksums lies beside them. The
//! bundle vouches for itself, so the list only tells which part is at fault, and which files an
//! earlier bundle of this name has left.

mod read;
mod size;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use caulk_base::Limits;
use caulk_image::Digest;

pub use read::Parts;
pub use size::PartSize;
pub use write::PartWriter;

use super::table::checksum_line;

/// With three digits, a shell's pattern gives the parts in their order.
const MOST_PARTS: usize = 999;

/// The number and the digest of each part.
type Checksums = BTreeSet<(usize, Digest)>;

/// The names of the files that stand for the bundle `whole`.
struct Names {
    whole: PathBuf,
}

impl Names {
    fn part(&self, number: usize) -> PathBuf {
        self.whole.with_added_extension(format!("{number:03}"))
    }

    fn list(&self) -> PathBuf {
        self.whole.with_added_extension("parts.sha256")
    }

    /// Returns `None` if there is no list, or if the file of that name is something else.
    fn read_list(&self) -> Option<Checksums> {
        let most = Limits::default().file_bytes.value as u64;
        self.list().metadata().ok().filter(|it| it.is_file() && it.len() <= most)?;
        // `Source::read` would make the list an input, which could then not be replaced.
        let list = caulk_base::Source::decode("", &fs_err::read(self.list()).ok()?).ok()?;
        let entry = |line: &str| {
            let (hex, name) = line.split_once("  ")?;
            Some((number_of(name.as_ref())?, Digest::from_hex(hex)?))
        };
        list.text().lines().map(entry).collect()
    }

    /// The list, in the form of `sha256sum`.
    fn list_text<'a>(&self, checksums: impl Iterator<Item = &'a (usize, Digest)>) -> String {
        let line = |(number, digest): &(usize, Digest)| {
            let part = self.part(*number);
            checksum_line(digest, &part.file_name().unwrap_or_default().to_string_lossy())
        };
        checksums.map(line).collect()
    }

    /// Whether the part is there, with the bytes that `list` gives for it.
    fn is_as_listed(&self, number: usize, list: &Checksums) -> bool {
        let part = self.part(number);
        part.is_file()
            && list.iter().any(|(listed, _)| *listed == number)
            && super::digest_of(&part).is_ok_and(|digest| list.contains(&(number, digest)))
    }
}

fn number_of(part: &Path) -> Option<usize> {
    let ending = part.extension()?.to_str()?;
    let is_number = ending.len() == 3 && ending.bytes().all(|byte| byte.is_ascii_digit());
    ending.parse().ok().filter(|_| is_number)
}

fn numbers(list: &Checksums) -> BTreeSet<usize> {
    list.iter().map(|(number, _)| *number).collect()
}
