//! `caulk rmi` and `caulk prune`.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::PinnedImages;
use caulk_image::{Digest, Reference};
use caulk_oci::{Freed, Store};
use clap::Args;
use indicatif::DecimalBytes;

use super::find::{Found, find};
use super::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Remove names, and the content that only they used
#[derive(Args)]
#[command(after_help = "Example:\n  caulk rmi shop:2.0")]
pub(crate) struct Remove {
    /// A name, or the start of a digest
    #[arg(value_name = "IMAGE", required_unless_present_any = ["all", "prune"])]
    images: Vec<String>,

    /// Remove every name
    #[arg(short, long, conflicts_with = "images")]
    all: bool,

    /// Also remove the last name of an image that a cluster uses, or all the names of a digest
    #[arg(short, long)]
    force: bool,

    /// The same as `caulk prune`
    #[arg(short, long, conflicts_with_all = ["images", "all"])]
    prune: bool,
}

/// Delete the content that no name, no cluster and no rollback needs
#[derive(Args)]
#[command(after_help = "Example:\n  caulk prune")]
pub(crate) struct Prune;

impl Remove {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if self.prune {
            return Prune.run(settings);
        }
        let store = open_store(settings)?;
        let pinned = pinned(settings)?;
        let removed = self.chosen(&store)?;
        if !self.force {
            refuse_pinned(&store, &removed, &pinned.in_use)?;
        }
        let mut transaction = store.begin()?;
        removed.keys().for_each(|name| transaction.remove_name(name));
        transaction.commit()?;
        removed.keys().for_each(|name| terminal::say(&format!("Removed {name}")));
        say_freed(store.release(removed.values(), &pinned.all, say_waiting)?);
        Ok(())
    }

    fn chosen(&self, store: &Store) -> Result<BTreeMap<Reference, Digest>, Diagnostics> {
        if self.all {
            return Ok(store
                .named()?
                .into_iter()
                .map(|(name, image)| (name, image.digest))
                .collect());
        }
        let mut chosen = BTreeMap::new();
        let mut errors = Diagnostics::default();
        for text in &self.images {
            let Some(Found { digest, names }) = errors.keep(find(store, text)) else { continue };
            if names.is_empty() {
                errors.push(
                    Diagnostic::error(format!("{text} has no name to remove"))
                        .help("use `caulk prune`"),
                );
            } else if names.len() > 1 && !self.force {
                let names: Vec<String> = names.iter().map(Reference::to_string).collect();
                errors.push(
                    Diagnostic::error(format!("{text} has several names: {}", names.join(", ")))
                        .help("give one of them, or --force to remove them all"),
                );
            }
            chosen.extend(names.into_iter().map(|name| (name, digest.clone())));
        }
        errors.into_result().map(|_| chosen)
    }
}

impl Prune {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        say_freed(open_store(settings)?.prune(&pinned(settings)?.all, say_waiting)?);
        Ok(())
    }
}

fn refuse_pinned(
    store: &Store,
    removed: &BTreeMap<Reference, Digest>,
    pinned: &BTreeSet<Digest>,
) -> Result<(), Diagnostics> {
    let staying = store.named()?.into_iter().filter(|(name, _)| !removed.contains_key(name));
    let staying: BTreeSet<Digest> = staying.map(|(_, image)| image.digest).collect();
    let in_use =
        removed.iter().filter(|(_, digest)| pinned.contains(digest) && !staying.contains(digest));
    let mut errors = Diagnostics::default();
    errors.extend(in_use.map(|(name, _)| {
        Diagnostic::error(format!("a cluster uses {name}"))
            .help("--force removes the name; the content stays for as long as the cluster uses it")
    }));
    errors.into_result().map(drop)
}

fn pinned(settings: &Settings) -> Result<PinnedImages, Diagnostic> {
    caulk_engine::pinned_images(&settings.clusters()?)
}

fn say_waiting() {
    terminal::say("Waiting for another caulk to finish writing to the image store");
}

fn say_freed(freed: Freed) {
    terminal::say(&format!("Freed {}", DecimalBytes(freed.bytes)));
}
