//! `caulk bundle keygen`.

use std::path::PathBuf;

use caulk_base::{Diagnostic, atomic};
use caulk_pack::bundle::SecretKey;
use clap::Args;

use crate::terminal;

/// Make a pair of keys for signing bundles, and print its fingerprint
#[derive(Args)]
#[command(
    after_help = "Example:\n  caulk bundle keygen release    # writes release.key and release.pub"
)]
pub(crate) struct Keygen {
    /// The start of both files' names
    name: PathBuf,
}

impl Keygen {
    pub(super) fn run(self) -> Result<(), Diagnostic> {
        let key = SecretKey::generate()?;
        let [private, public] = ["key", "pub"].map(|ending| self.name.with_added_extension(ending));
        if let Some(taken) =
            [&private, &public].into_iter().find(|it| it.symlink_metadata().is_ok())
        {
            return Err(Diagnostic::error(format!("{} exists", taken.display()))
                .help("choose another name"));
        }
        for (file, pem, mode) in
            [(&private, key.private_pem()?, 0o600), (&public, key.public_pem()?, 0o644)]
        {
            atomic::write(file, &pem, mode).map_err(Diagnostic::from_io)?;
        }
        terminal::say(&format!(
            "Keep {} secret, and give sites {}",
            private.display(),
            public.display()
        ));
        terminal::print(format!("{}\n", key.signer()?))
    }
}
