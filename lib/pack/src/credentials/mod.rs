//! Looks for credentials in what is about to be packed.
//!
//! The key that signs bundles and the SSH login are refused: whoever got a copy could forge the
//! next bundle, or log in to the site. Any other credential may be intended, and gets a warning.

mod files;
mod forbidden;
mod key_line;
mod layers;
mod logins;
mod search;
mod spec;

use std::collections::BTreeSet;

use caulk_base::Diagnostic;

pub use self::forbidden::Forbidden;
pub(crate) use self::search::Search;

/// A warning lists at most this many places.
const MOST_NAMED: usize = 40;

#[derive(Default)]
pub(crate) struct Findings {
    /// Each finding is a place and a description of the credential in it.
    refused: BTreeSet<(String, String)>,
    named: BTreeSet<(String, String)>,
}

impl Findings {
    fn refuse(&mut self, place: &str, what: &str) {
        self.refused.insert((place.to_owned(), what.to_owned()));
    }

    fn name(&mut self, place: &str, what: impl ToString) {
        self.named.insert((place.to_owned(), what.to_string()));
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.refused.extend(other.refused);
        self.named.extend(other.named);
    }

    /// An error for each refusal, and one warning for the rest. `whole` is "image" or "bundle".
    pub(crate) fn into_diagnostics(self, whole: &str) -> Vec<Diagnostic> {
        let refusal = |(place, what): &(String, String)| {
            Diagnostic::error(format!("{place} holds {what}, which must not go into the {whole}"))
                .help(
                    "take it out; a .dockerignore keeps a file of the build folder out of an image",
                )
        };
        let is_not_refused =
            |place: &String| self.refused.iter().all(|(refused, _)| refused != place);
        let named = self.named.iter().filter(|(place, _)| is_not_refused(place));
        let mut named: Vec<String> =
            named.map(|(place, what)| format!("{place} ({what})")).collect();
        if named.len() > MOST_NAMED {
            let more = named.split_off(MOST_NAMED).len();
            named.push(format!("and {more} more"));
        }
        let warning = (!named.is_empty()).then(|| {
            Diagnostic::warning(format!("whoever has the {whole} can read {}", named.join(", ")))
                .help("to keep a value out, make it a secret of the Clusterfile, or give it on site with -e")
        });
        self.refused.iter().map(refusal).chain(warning).collect()
    }
}
