//! Writes single files that only their owner may read.

use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::Script;

const FUNCTIONS: &[&str] = &[include_str!("../scripts/write.sh")];

impl Host {
    /// Writes each text to a temporary file with mode 0600, and renames it into place. A missing
    /// folder is created, and is private too.
    pub fn write_private<'a>(
        &mut self,
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        let mut script = Script::new("write files", FUNCTIONS);
        for (path, text) in files {
            script.call("write_private", [absolute(path)?, text]);
        }
        self.ask(&script).map(drop)
    }
}
