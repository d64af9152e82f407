//! Tells what in the cluster's registry nothing uses. The steps that delete it are in `steps`.

mod garbage;
#[cfg(test)]
mod tests;
mod uses;

use std::sync::Arc;

pub use self::garbage::Garbage;
pub(crate) use self::garbage::megabytes;
pub use self::uses::ImageUses;

/// The executor looks at the cluster again as the step begins, and deletes only what is unused then.
#[derive(Clone, Debug)]
pub struct Prune {
    /// What stays whatever that look shows.
    pub kept: Arc<ImageUses>,
    /// The line that a plan shows.
    pub text: String,
    /// Whether the run fails if that look does. An upgrade has succeeded all the same.
    pub is_required: bool,
}
