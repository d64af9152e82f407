//! The caulk binaries that a bundle carries.

use std::io::{self, Read};
use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Hasher, Platform, elf};

use super::table::{BINARY_FOLDER, File};

#[derive(Clone, Debug)]
pub struct Binary {
    pub platform: Platform,
    pub file: PathBuf,
}

impl Binary {
    /// The binary's entry in the table of contents. It fails unless the file is a program for its
    /// platform.
    pub(super) fn describe(&self) -> Result<File, Diagnostic> {
        let (start, digest, size) = self.read().map_err(Diagnostic::from_io)?;
        let architecture = elf::architecture(&start);
        if self.platform.os() != "linux" || architecture != Some(self.platform.architecture()) {
            let found =
                architecture.map_or("no Linux program".to_owned(), |it| format!("for linux/{it}"));
            return Err(Diagnostic::error(format!("{} is {found}", self.file.display()))
                .help(format!("give the caulk binary of the {} release", self.platform)));
        }
        let folder = self.platform.to_string().replace('/', "-");
        Ok(File { path: format!("{BINARY_FOLDER}{folder}/caulk"), digest, size })
    }

    fn read(&self) -> io::Result<(Vec<u8>, Digest, u64)> {
        let mut file = fs_err::File::open(&self.file)?;
        caulk_base::input::note(&self.file);
        let size = file.metadata()?.len();
        let mut start = Vec::new();
        (&mut file).take(elf::HEADER_BYTES as u64).read_to_end(&mut start)?;
        let mut hasher = Hasher::default();
        let mut buffer = vec![0; 256 << 10];
        let mut content = start.as_slice().chain(file).take(size);
        while let count @ 1.. = content.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
        }
        Ok((start, hasher.finish(), size))
    }
}
