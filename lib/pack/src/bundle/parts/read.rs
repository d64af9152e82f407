//! Reads the parts as one stream, and finds the one that is at fault when that fails.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use caulk_base::{Diagnostic, input};

use super::{Names, number_of, numbers};

/// A clone reads on from the same place.
#[derive(Clone)]
pub struct Parts(Rc<RefCell<Reader>>);

struct Reader {
    names: Names,
    file: fs_err::File,
    /// The part that is being read.
    number: usize,
    /// No part before this one has bytes that are still to be checked.
    first_unchecked: usize,
    is_next_missing: bool,
    has_ended: bool,
}

impl Parts {
    /// Returns `None` unless `path` is named as a first part.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        if number_of(path) != Some(1) {
            return Ok(None);
        }
        Ok(Some(Self(Rc::new(RefCell::new(Reader {
            names: Names { whole: path.with_extension("") },
            file: open(path)?,
            number: 1,
            first_unchecked: 1,
            is_next_missing: false,
            has_ended: false,
        })))))
    }

    /// The first part, if `path` is a later one, or the name of a whole that is only there in parts.
    pub fn first_instead_of(path: &Path) -> Option<PathBuf> {
        match number_of(path) {
            Some(1) => None,
            Some(_) => Some(Names { whole: path.with_extension("") }.part(1)),
            None if path.exists() => None,
            None => Some(Names { whole: path.to_owned() }.part(1)).filter(|first| first.exists()),
        }
    }

    /// The bytes in all parts up to the first that is missing.
    pub fn size(&self) -> u64 {
        let reader = self.0.borrow();
        (1..).map_while(|number| reader.size_of(number)).sum()
    }

    /// Notes that all that has been read is sound.
    pub(crate) fn mark_checked(&self) {
        let mut reader = self.0.borrow_mut();
        reader.first_unchecked = reader.number;
    }

    /// Notes that the bundle is complete. Any further part is left from a longer one.
    pub(crate) fn end(&self) {
        self.0.borrow_mut().has_ended = true;
    }

    /// Turns the finding that the bundle is damaged into one that names the parts to copy again.
    pub(crate) fn blame(&self, damage: Diagnostic) -> Diagnostic {
        let reader = self.0.borrow();
        let help = "put an intact copy of each part in one folder, and give the first";
        match reader.faults_by_list().or_else(|| reader.fault_by_size()) {
            Some(faults) => Diagnostic::error(faults).help(help),
            None => {
                let suspects = (reader.first_unchecked..=reader.number).map(|it| reader.name(it));
                damage
                    .context(format!("in {}", suspects.collect::<Vec<_>>().join(" or ")))
                    .help(help)
            }
        }
    }
}

impl Reader {
    /// Names every faulty part at once, since each may cost a trip.
    fn faults_by_list(&self) -> Option<String> {
        let list = self.names.read_list()?;
        let (sound, faulty): (Vec<_>, Vec<_>) =
            numbers(&list).into_iter().partition(|&number| self.names.is_as_listed(number, &list));
        let fault = |&number: &usize| match self.size_of(number) {
            None => format!("{} is missing", self.name(number)),
            Some(_) => format!("{} is damaged, or is of another bundle", self.name(number)),
        };
        // A list that no part matches is that of another bundle.
        (!sound.is_empty() && !faulty.is_empty())
            .then(|| faulty.iter().map(fault).collect::<Vec<_>>().join("; "))
    }

    /// All parts have one size, but for the last.
    fn fault_by_size(&self) -> Option<String> {
        let full = (1..=self.number).map(|number| self.size_of(number)).max()?;
        let mut not_last = 1..self.number + usize::from(self.is_next_missing);
        let missing = format!("{} is missing", self.name(self.number + 1));
        match not_last.find(|&number| self.size_of(number) < full) {
            Some(short) => Some(format!("{} is cut short", self.name(short))),
            None if !self.is_next_missing => None,
            None if self.number == 1 => Some(format!("{missing}, or the first part is cut short")),
            None => Some(missing),
        }
    }

    fn size_of(&self, number: usize) -> Option<u64> {
        self.names.part(number).metadata().ok().map(|it| it.len())
    }

    fn name(&self, number: usize) -> String {
        self.names.part(number).display().to_string()
    }
}

impl Read for Parts {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut reader = self.0.borrow_mut();
        loop {
            let count = reader.file.read(buffer)?;
            if count > 0 || buffer.is_empty() || reader.has_ended {
                return Ok(count);
            }
            match open(&reader.names.part(reader.number + 1)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    reader.is_next_missing = true;
                    return Ok(0);
                }
                next => reader.file = next?,
            }
            reader.number += 1;
        }
    }
}

fn open(part: &Path) -> io::Result<fs_err::File> {
    input::note(part);
    fs_err::File::open(part)
}
