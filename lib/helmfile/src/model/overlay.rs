//! Merges two records as helmfile does: a zero value counts as unset.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{Field, Layout, Shape};

/// Something that a user wrote and that the merge drops.
pub(crate) struct Loss<'a> {
    pub(crate) key: &'a str,
    pub(crate) earlier: &'a Node,
    pub(crate) later: &'a Node,
}

pub(crate) struct Overlay<'a> {
    /// Whether a later list is added to an earlier one, and does not replace it.
    pub(crate) appends: bool,
    pub(crate) lost: &'a dyn Fn(Loss<'_>),
}

impl Overlay<'_> {
    /// Both nodes must have been read as records of this layout.
    pub(crate) fn record(&self, lower: &mut Node, upper: &Node, layout: Layout) {
        for (key, later) in upper.as_mapping().into_iter().flatten() {
            match (layout.field(key), lower.get_mut(key)) {
                (Some(field), Some(earlier)) if !earlier.is_null() => {
                    self.field(key, earlier, later, field);
                }
                _ => _ = lower.insert(key, later.clone()),
            }
        }
    }

    fn field(&self, key: &str, earlier: &mut Node, later: &Node, layout: Layout) {
        let items = later.as_sequence().unwrap_or_default();
        match layout.shape {
            _ if later.is_null() => {}
            Shape::Record(_) => self.record(earlier, later, layout),
            Shape::Map => {
                for (name, value) in later.as_mapping().into_iter().flatten() {
                    earlier.insert(name, value.clone());
                }
            }
            Shape::List if self.appends => {
                if let Some(list) = earlier.as_sequence_mut() {
                    list.extend_from_slice(items);
                }
            }
            Shape::List if !items.is_empty() => {
                if earlier.as_sequence().is_some_and(|list| !list.is_empty()) {
                    (self.lost)(Loss { key, earlier, later });
                }
                *earlier = later.clone();
            }
            Shape::List => {}
            Shape::Text if later.text() == Some("") => {}
            Shape::Switch | Shape::Number if is_zero(later) && !is_zero(earlier) => {
                (self.lost)(Loss { key, earlier, later });
            }
            _ => *earlier = later.clone(),
        }
    }
}

fn is_zero(node: &Node) -> bool {
    matches!(bool::read(node), Ok(false)) || matches!(i64::read(node), Ok(0))
}

impl Loss<'_> {
    /// The warning for a `false` or a `0` that the merge ignored.
    pub(crate) fn ignored_zero(&self) -> Diagnostic {
        let Self { key, earlier, later } = self;
        let text = |node: &Node| node.text().unwrap_or_default().to_owned();
        Diagnostic::warning(format!(
            "`{key}: {}` has no effect: it stays {}",
            text(later),
            text(earlier)
        ))
        .label(later.span(), "helmfile takes this for unset")
        .label(earlier.span(), "so this stands")
        .help(format!("take `{key}` out of the earlier place, and set it where it is needed"))
    }
}
