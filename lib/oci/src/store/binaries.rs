//! The caulk binaries for other platforms that bundles have brought.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_image::Platform;

use super::Store;

const FOLDER: &str = "binaries";

impl Store {
    /// The caulk binary for `platform` from the latest bundle that had one.
    pub fn binary(&self, platform: &Platform) -> Option<PathBuf> {
        let staged = self.staged_binaries.get(platform).cloned();
        staged.into_iter().chain([path(&self.root, platform)]).find(|file| file.is_file())
    }

    /// The platforms for which bundles have brought a binary.
    pub fn binary_platforms(&self) -> Vec<Platform> {
        let files = fs_err::read_dir(self.root.join(FOLDER)).into_iter().flatten().flatten();
        let platform = |name: &str| name.strip_prefix("caulk-")?.replace('-', "/").parse().ok();
        files.filter_map(|file| platform(file.file_name().to_str()?)).collect()
    }
}

pub(super) fn publish(root: &Path, platform: &Platform, staged: &Path) -> io::Result<()> {
    fs_err::set_permissions(staged, Permissions::from_mode(0o755))?;
    fs_err::File::open(staged)?.sync_all()?;
    fs_err::create_dir_all(root.join(FOLDER))?;
    fs_err::rename(staged, path(root, platform))
}

fn path(root: &Path, platform: &Platform) -> PathBuf {
    root.join(FOLDER).join(platform.release_name())
}
