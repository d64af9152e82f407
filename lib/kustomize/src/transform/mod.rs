//! The built-in transformers. Each is a function over the objects gathered so far.

mod images;
mod names;
mod namespace;
mod pairs;
pub(crate) mod patch;
mod references;
mod replacement;
mod replicas;
pub(crate) mod value_add;
pub(crate) mod vars;

pub(crate) use self::images::set_image;
pub(crate) use self::names::{Affix, add_affix};
pub(crate) use self::namespace::{Namespace, Subjects};
pub(crate) use self::pairs::{add_pairs, label_specs};
pub(crate) use self::references::follow_renames;
pub(crate) use self::replacement::replace;
pub(crate) use self::replicas::set_replicas;
