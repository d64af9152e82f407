//! Where a file's bytes are until they are written into a layer.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use caulk_base::RelPath;
use caulk_oci::Tree;

pub(super) type Node = caulk_oci::files::Node<Content>;
pub(super) type Files = caulk_oci::files::Overlay<Content>;

#[derive(Clone)]
pub(super) struct Content {
    pub(super) size: u64,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    Disk(PathBuf),
    Memory(Rc<[u8]>),
    Tar { file: Rc<PathBuf>, offset: u64 },
    Image { tree: Rc<Tree>, path: RelPath },
}

impl From<&[u8]> for Content {
    fn from(bytes: &[u8]) -> Self {
        Self { size: bytes.len() as u64, place: Place::Memory(bytes.into()) }
    }
}

impl Content {
    pub(super) fn copy_to(&self, file: &Path) -> io::Result<()> {
        file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        io::copy(&mut self.open()?, &mut fs_err::File::create(file)?).map(drop)
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        match &self.place {
            Place::Disk(path) => {
                let file = fs_err::File::open(path)?;
                if file.metadata()?.len() != self.size {
                    return Err(io::Error::other(format!(
                        "{} changed during the build",
                        path.display()
                    )));
                }
                Ok(Box::new(file))
            }
            Place::Memory(bytes) => Ok(Box::new(&bytes[..])),
            Place::Tar { file, offset } => {
                let mut file = fs_err::File::open(file.as_path())?;
                file.seek(SeekFrom::Start(*offset))?;
                Ok(Box::new(file.take(self.size)))
            }
            Place::Image { tree, path } => Ok(tree.open(path)?),
        }
    }
}
