//! Recognises and removes caulk's folders in a data root, which may hold other people's files too.

use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::shell::{Script, Stream};

const REMOVE: &[&str] = &[include_str!("../scripts/remove.sh")];
const OCCUPIED: &[&str] =
    &[include_str!("../scripts/remove.sh"), include_str!("../scripts/occupied.sh")];

/// The kind of content at a path, which decides which files there belong to caulk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A file or a folder that is removed with all its content.
    Anything,
    Image,
    /// A master's copy of the record and the images.
    Replica,
    Kubernetes,
    Lease,
}

impl Contents {
    /// The shell functions that recognise and that remove such a folder.
    fn functions(self) -> (&'static str, &'static str) {
        match self {
            Self::Anything => ("true", "discard"),
            Self::Image => ("is_image", "remove_image"),
            Self::Replica => ("is_replica", "remove_replica"),
            Self::Kubernetes => ("is_kubernetes", "remove_kubernetes"),
            Self::Lease => ("is_lease", "remove_lease"),
        }
    }
}

impl Host {
    /// Removes the paths in order. A symbolic link is removed, not its target.
    ///
    /// Mount points stay, and so do files that others have put among caulk's. The result is a
    /// message for the operator that lists what stayed.
    pub fn remove(&mut self, paths: &[(Contents, String)]) -> Result<String> {
        let mut script = Script::new("remove files", REMOVE);
        for (contents, path) in paths {
            script.call(contents.functions().1, [removable(path)?]);
        }
        let mut reported = Vec::new();
        self.run(&script, &mut |stream, bytes| {
            if stream == Stream::Stderr {
                reported.extend_from_slice(bytes);
            }
        })?;
        Ok(String::from_utf8_lossy(&reported).into_owned())
    }

    /// Returns those of the folders that hold somebody else's files. It changes nothing.
    pub fn occupied(&mut self, folders: &[(Contents, String)]) -> Result<Vec<String>> {
        let mut script = Script::new("look at the data root", OCCUPIED);
        for (contents, folder) in folders {
            script.call("report", [contents.functions().0, absolute(folder)?]);
        }
        let output = self.ask(&script)?;
        Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
    }
}

fn removable(path: &str) -> Result<String> {
    let names: Vec<_> =
        absolute(path)?.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.is_empty() || names.contains(&"..") {
        return Err(HostError::invalid(format!("caulk does not remove `{path}`"))
            .help("name a folder below `/`, without `..`"));
    }
    Ok(format!("/{}", names.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_the_root_is_removable() {
        for path in ["", ".", "/", "//", "/./", "/..", "/srv/..", "~"] {
            assert!(removable(path).is_err(), "{path}");
        }
        assert_eq!(removable("//srv/./a/").unwrap(), "/srv/a");
    }
}
