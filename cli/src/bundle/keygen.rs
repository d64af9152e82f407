//! `caulk bundle keygen`.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_base::output::{Content, Output};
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
        // Both are written before either appears, so that a full disk leaves no half of a pair.
        let pair = [
            Output::create(&private, Content::Secret)?.with_content(&key.private_pem()?)?,
            Output::create(&public, Content::Plain)?.with_content(&key.public_pem()?)?,
        ];
        pair.into_iter().try_for_each(Output::finish)?;
        terminal::say(&format!(
            "Keep {} secret, and give sites {}",
            private.display(),
            public.display()
        ));
        terminal::print(format!("{}\n", key.signer()?))
    }
}
