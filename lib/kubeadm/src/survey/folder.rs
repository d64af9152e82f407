//! The filesystem that a folder lies on, or will lie on once it is made.

use std::path::Path;

use super::Sections;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folder {
    pub mount_point: String,
    pub is_noexec: bool,
    pub is_read_only: bool,
    pub space: Option<Space>,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    pub size: u64,
    pub free: u64,
}

impl Folder {
    /// Returns the path that was asked about, and its filesystem.
    pub(super) fn parse(line: &str, sections: &Sections<'_>) -> Option<(String, Self)> {
        let mut fields = line.splitn(3, '\t');
        let asked = fields.next()?;
        let real = Path::new(fields.next()?);
        let df = fields.next()?;
        let mounts = sections
            .rows("mounts")
            .filter_map(|row| Some((row.get(1)?.replace("\\040", " "), *row.get(3)?)));
        // Of several mounts on one point, the last hides the others.
        let (mount_point, options) =
            mounts.filter(|(point, _)| real.starts_with(point)).max_by_key(|it| it.0.len())?;
        let has = |option| options.split(',').any(|own| own == option);
        let is_noexec = has("noexec");
        let is_read_only = has("ro");
        Some((asked.to_owned(), Self { mount_point, is_noexec, is_read_only, space: space(df) }))
    }
}

/// A row of `df -Pk`, counted back from its percentage, since a device's name may hold spaces.
fn space(df: &str) -> Option<Space> {
    let words: Vec<&str> = df.split_whitespace().collect();
    let &[.., size, _, free] = &words[..words.iter().position(|word| word.ends_with('%'))?] else {
        return None;
    };
    let bytes = |kibibytes: &str| kibibytes.parse::<u64>().ok()?.checked_mul(1024);
    Some(Space { size: bytes(size)?, free: bytes(free)? })
}
