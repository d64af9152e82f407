//! Prefixes and suffixes of names.

use std::rc::Rc;

use caulk_yaml::Node;

use crate::Result;
use crate::model::FieldSpec;
use crate::resource::{Gvk, Resources};
use crate::tree::{self, walk::Make};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Affix {
    Prefix,
    Suffix,
}

pub(crate) fn add_affix(
    resources: &mut Resources,
    affix: Affix,
    text: &str,
    specs: &[FieldSpec],
) -> Result<()> {
    let shared: Rc<str> = text.into();
    let mut change = |field: &mut Node| {
        let old = tree::scalar_text(field)?;
        let new = if affix == Affix::Prefix { [text, old] } else { [old, text] };
        let value = Node::plain(new.concat());
        tree::assign(field, value);
        Ok(())
    };
    for resource in resources.iter_mut().filter(|it| !keeps_name(it.original_id().gvk)) {
        for spec in specs {
            if !spec.gvk().selects(resource.original_id().gvk) {
                continue;
            }
            if spec.path == "metadata/name" && !text.is_empty() {
                resource.remember_id();
                match affix {
                    Affix::Prefix => resource.history.prefixes.push(Rc::clone(&shared)),
                    Affix::Suffix => resource.history.suffixes.push(Rc::clone(&shared)),
                }
            }
            resource.visit(spec, Make::Scalar, &mut change)?;
        }
    }
    Ok(())
}

/// Objects of these kinds get no prefix or suffix, since their names have a meaning to Kubernetes.
fn keeps_name(gvk: Gvk<'_>) -> bool {
    matches!(
        (gvk.group, gvk.kind),
        (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
    )
}
