//! Everything that a rendering depends on, besides its text and its data.

use std::sync::Arc;

use caulk_base::{Limits, Source};

use crate::{Draws, Functions};

#[derive(Clone, Default)]
pub struct Options {
    /// What `env` and `expandenv` see. The last of a repeated name wins.
    pub env: Vec<(String, String)>,
    /// When set, the random functions give the same results each time.
    pub seed: Option<[u8; 32]>,
    /// When set, the clock stands still at this time.
    pub now: Option<jiff::Timestamp>,
    /// When set, it gives the random values and the time, in place of `seed` and `now`.
    pub draws: Option<Arc<Draws>>,
    /// The zone that templates call `Local`. UTC if unset.
    pub time_zone: Option<jiff::tz::TimeZone>,
    pub missing_key: MissingKey,
    pub limits: Limits,
    /// Added to the standard functions, replacing any of the same name.
    pub functions: Functions,
    /// Texts whose definitions the template can use.
    pub helpers: Vec<Arc<Source>>,
}

/// A fixed seed and time, so that an image's templates give one cluster the same bytes each time.
#[derive(Clone, Copy, Default)]
pub struct Fixed {
    pub seed: [u8; 32],
    /// If this is `None`, templates see the real clock.
    pub now: Option<jiff::Timestamp>,
}

/// What `.key` gives when a map lacks the key: Go's `missingkey` option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingKey {
    /// No value. It prints as `<no value>`, and its fields have no value either.
    #[default]
    NoValue,
    /// Nil, whose fields are an error, as in helm.
    Zero,
    /// An error, as in helmfile.
    Error,
}
