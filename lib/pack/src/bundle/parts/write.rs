//! Writes the parts, which all appear at the end or not at all.

use std::io::{self, Write};
use std::mem;
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_base::output::{self, Content, Output};
use caulk_image::Hasher;

use super::{Checksums, MOST_PARTS, Names, PartSize, numbers};

/// It replaces and removes only the files that the list shows to be an earlier bundle's parts.
pub struct PartWriter {
    names: Names,
    size: u64,
    earlier: Checksums,
    parts: Vec<(Output, Hasher)>,
    /// How many more bytes the last part takes.
    room: u64,
}

impl PartWriter {
    pub fn create(whole: &Path, PartSize(size): PartSize) -> Result<Self, Diagnostic> {
        if whole.is_dir() || whole.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Diagnostic::error(format!("{} is a folder", whole.display()))
                .help(format!("name the bundle, as in {}", whole.join("site.tar").display())));
        }
        let names = Names { whole: whole.to_owned() };
        let earlier = match names.read_list() {
            None if exists(&names.list()) => {
                return Err(in_the_way(&names.list(), "list of parts"));
            }
            list => list.unwrap_or_default(),
        };
        Ok(Self { names, size, earlier, parts: Vec::new(), room: 0 })
    }

    /// Moves the parts into place, and returns how many there are.
    pub fn finish(mut self) -> Result<usize, Diagnostic> {
        let (outputs, hashers): (Vec<_>, Vec<_>) = mem::take(&mut self.parts).into_iter().unzip();
        let checksums: Checksums = (1..).zip(hashers.into_iter().map(Hasher::finish)).collect();
        // While old and new parts are mixed, the list has both. So the same command can finish
        // what a power cut has stopped.
        self.write_list(&(&checksums | &self.earlier))?;
        outputs.into_iter().try_for_each(Output::finish)?;
        for &number in numbers(&self.earlier).range(checksums.len() + 1..) {
            let part = self.names.part(number);
            if self.names.is_as_listed(number, &self.earlier) && output::refuse_input(&part).is_ok()
            {
                fs_err::remove_file(part).map_err(Diagnostic::from_io)?;
            }
        }
        self.write_list(&checksums).map(|()| checksums.len())
    }

    fn write_list(&self, checksums: &Checksums) -> Result<(), Diagnostic> {
        let text = self.names.list_text(checksums.iter());
        output::write(&self.names.list(), text.as_bytes(), Content::Plain)
    }

    fn begin_part(&mut self) -> Result<(), Diagnostic> {
        let number = self.parts.len() + 1;
        if number > MOST_PARTS {
            return Err(Diagnostic::error(format!("it would have over {MOST_PARTS} parts"))
                .help("give --split a larger size"));
        }
        let part = self.names.part(number);
        if exists(&part) && !self.names.is_as_listed(number, &self.earlier) {
            return Err(in_the_way(&part, "intact part of an earlier bundle"));
        }
        self.parts.push((Output::create(&part, Content::Plain)?, Hasher::default()));
        self.room = self.size;
        Ok(())
    }
}

impl Write for PartWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room == 0 && !bytes.is_empty() {
            self.begin_part().map_err(io::Error::other)?;
        }
        let Some((output, hasher)) = self.parts.last_mut() else { return Ok(0) };
        let fitting = bytes.len().min(self.room.try_into().unwrap_or(usize::MAX));
        let count = output.write(&bytes[..fitting])?;
        hasher.update(&bytes[..count]);
        self.room -= count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.parts.last_mut().map_or(Ok(()), |(output, _)| output.flush())
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn in_the_way(path: &Path, what: &str) -> Diagnostic {
    Diagnostic::error(format!("{} is in the way, and caulk knows it as no {what}", path.display()))
        .help("move it away, or give the bundle another name")
}
