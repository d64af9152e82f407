//! The number of replicas of a workload.

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Spanned};

use crate::Result;
use crate::model::{FieldSpec, Replicas};
use crate::resource::Resources;
use crate::tree::{self, walk::Make};

pub(crate) fn set_replicas(
    resources: &mut Resources,
    replicas: &Spanned<Replicas>,
    specs: &[FieldSpec],
) -> Result<()> {
    let count = Node::plain(replicas.count.to_string()).with_span(replicas.span.clone());
    let mut set = |field: &mut Node| tree::assign_scalar(field, count.clone());
    let mut found = false;
    for at in resources.ever_named(&replicas.name).collect::<Vec<_>>() {
        for spec in specs {
            if resources[at].ids().any(|id| id.name == replicas.name && spec.gvk().selects(id.gvk))
            {
                found = true;
                resources.edit(at, |resource| resource.visit(spec, Make::Scalar, &mut set))?;
            }
        }
    }
    if found {
        return Ok(());
    }
    let kinds = specs.iter().map(|spec| spec.kind.as_str()).collect::<Vec<_>>().join(", ");
    Err(Diagnostic::error(format!("no workload is named `{}`", replicas.name))
        .help(format!("`replicas` knows these kinds, and `configurations` can add more: {kinds}")))
}
