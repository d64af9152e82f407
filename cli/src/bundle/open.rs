//! Opens a bundle's file, and decides whether to trust it.

use std::env;
use std::path::Path;

use caulk_base::{Code, Diagnostic, Source};
use caulk_oci::Transaction;
use caulk_oci::archive::{self, Loaded};
use caulk_pack::bundle::{Bundle, Signer, Unpacked};
use caulk_spec::record::AppliedBundle;
use clap::Args;
use indicatif::ProgressBar;

use super::medium::{Medium, input_name, is_stream};
use crate::images::progress;
use crate::registry::without_excerpt;
use crate::settings::Settings;
use crate::terminal;

#[derive(Args, Default)]
pub(crate) struct Key {
    /// Refuse a bundle that this key did not sign: a .pub file, or its sha256: fingerprint
    /// [default: $CAULK_BUNDLE_KEY]
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
}

impl Key {
    pub(crate) fn is_typed(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn trusted(&self) -> Option<String> {
        let setting = || Some(env::var_os("CAULK_BUNDLE_KEY")?.to_string_lossy().into_owned());
        self.key.clone().or_else(|| setting().filter(|key| !key.is_empty()))
    }

    /// Stages the images of an archive. If a key is trusted, the archive must be a bundle that it
    /// has signed, since anybody can strip a bundle's signature and leave a plain archive.
    pub(crate) fn stage(
        &self,
        archive: Medium,
        bar: &ProgressBar,
        transaction: &mut Transaction,
        settings: &Settings,
    ) -> Result<Vec<Loaded>, Diagnostic> {
        let is_in_parts = archive.is_in_parts();
        if self.trusted().is_none() && !is_in_parts {
            return archive::stage(transaction, bar.wrap_read(archive));
        }
        let bundle = archive.into_bundle(bar, settings).map_err(|error| {
            if is_in_parts {
                return error;
            }
            let source = if self.is_typed() { "--key" } else { "CAULK_BUNDLE_KEY" };
            let help = format!("to load an archive that you trust, give the command no {source}");
            error.context(format!("{source} admits only signed bundles")).help(help)
        })?;
        self.check(&bundle, settings)?;
        let images = bundle.table.images.iter();
        let loaded = images
            .map(|it| Loaded { name: Some(it.name.clone()), tag: None, digest: it.digest.clone() })
            .collect();
        bundle.stage(transaction).map(|_| loaded)
    }

    pub(crate) fn signer(&self, settings: &Settings) -> Result<Option<Signer>, Diagnostic> {
        let Some(text) = self.trusted() else { return Ok(None) };
        if text.starts_with("sha256:") {
            return Ok(Some(Signer(text.parse()?)));
        }
        let pem = Source::read(text.as_ref(), settings.limits.file_bytes);
        Signer::from_pem(&*pem.map_err(without_excerpt)?).map(Some)
    }

    pub(super) fn check(&self, bundle: &Bundle<'_>, settings: &Settings) -> Result<(), Diagnostic> {
        if let Some(trusted) = self.signer(settings)? {
            return bundle.require_signer(&trusted);
        }
        if let Some(signer) = &bundle.signer {
            let unknown = format!("the bundle is signed by {signer}, and anybody can make a key");
            terminal::report(
                &Diagnostic::warning(unknown).help("give the one you trust with --key"),
            );
        }
        Ok(())
    }
}

/// Opens the bundle and passes it to `read`, naming its file in any error.
pub(super) fn with_bundle<T>(
    file: &Path,
    settings: &Settings,
    read: impl FnOnce(Bundle<'_>, &ProgressBar) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let open = || {
        let medium = Medium::open(file)?;
        let bar = progress("Checking", medium.size(), false);
        read(medium.into_bundle(&bar, settings)?, &bar)
    };
    let on = if is_stream(file) { "on " } else { "" };
    let context = format!("cannot use the bundle {on}{}", input_name(file));
    open().map_err(|error| error.context(context).or_code(Code::InvalidBundle))
}

/// Checks all of the bundle, and stages its images.
pub(crate) fn unpack(
    file: &Path,
    key: &Key,
    transaction: &mut Transaction,
    settings: &Settings,
) -> Result<(Unpacked, AppliedBundle), Diagnostic> {
    with_bundle(file, settings, |bundle, bar| {
        bar.suspend(|| key.check(&bundle, settings))?;
        let applied = AppliedBundle {
            digest: bundle.id.clone(),
            signer: bundle.signer.clone().map(|Signer(fingerprint)| fingerprint),
            signer_trusted: key.trusted().is_some(),
        };
        Ok((bundle.unpack(transaction)?, applied))
    })
}
