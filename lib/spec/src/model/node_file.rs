//! Files that the Clusterfile puts on Kubernetes' hosts.

use std::fmt;
use std::ops::Deref;

use caulk_base::RelPath;
use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Content;
use crate::is_default;

/// A file that hosts get before they join.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct NodeFile {
    pub path: Spanned<HostPath>,
    pub data: Content,
    /// In octal. The default is 0600.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: FileMode,
    /// Only hosts with one of these roles get it. By default all do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub roles: Vec<Spanned<String>>,
}

/// An absolute path on a host, other than `/`, in its shortest spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct HostPath(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct FileMode(u32);

impl TryFrom<String> for HostPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = !text.contains(char::is_control) && text.split('/').all(|part| part != "..");
        let below_root = text.strip_prefix('/').and_then(|rest| rest.parse::<RelPath>().ok());
        match below_root.filter(|path| is_plain && !path.is_root()) {
            Some(path) => Ok(Self(format!("/{}", path.as_str()))),
            None => {
                Err(format!("{text:?} is no absolute path below /; write it out, with no `..`"))
            }
        }
    }
}

impl Deref for HostPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FileMode {
    pub fn lets_all_read(self) -> bool {
        self.0 & 0o004 != 0
    }
}

impl Default for FileMode {
    fn default() -> Self {
        Self(0o600)
    }
}

impl TryFrom<String> for FileMode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.strip_prefix("0o").unwrap_or(&text);
        // 420 is how Kubernetes' JSON writes 0644, and no mode that anybody means.
        let is_meant = |mode: &u32| *mode <= 0o777 && mode & 0o400 != 0 && *mode != 0o420;
        u32::from_str_radix(digits, 8).ok().filter(is_meant).map(Self).ok_or_else(|| {
            format!("`{text}` is no file's mode; write it in octal, such as 0644 or 0600")
        })
    }
}

impl From<FileMode> for String {
    fn from(mode: FileMode) -> Self {
        mode.to_string()
    }
}

impl fmt::Display for FileMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}
