//! kustomize's legacy order: what others depend on comes first.

use caulk_base::Diagnostic;

use crate::model::SortOptions;
use crate::resource::{Gvk, Resource};
use crate::{Order, Result};

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub(crate) struct KindOrder<'a> {
    first: Vec<&'a str>,
    last: Vec<&'a str>,
}

impl Default for KindOrder<'_> {
    fn default() -> Self {
        Self { first: FIRST.to_vec(), last: LAST.to_vec() }
    }
}

impl<'a> KindOrder<'a> {
    /// The order that a kustomization asks for, or else `fallback`. `None` is the input's order.
    pub(crate) fn chosen(
        options: Option<&'a SortOptions>,
        fallback: Order,
    ) -> Result<Option<Self>> {
        let Some(options) = options else {
            return Ok((fallback == Order::Legacy).then(Self::default));
        };
        let listed = |kinds: &'a [String]| kinds.iter().map(String::as_str).collect();
        match (options.order.as_str(), &options.legacy_sort_options) {
            ("fifo", None) => Ok(None),
            ("fifo", Some(_)) => {
                Err(Diagnostic::error("`legacySortOptions` needs `order: legacy`"))
            }
            ("legacy", None) => Ok(Some(Self::default())),
            ("legacy", Some(kinds)) => Ok(Some(Self {
                first: listed(&kinds.order_first),
                last: listed(&kinds.order_last),
            })),
            _ => Err(Diagnostic::error("`sortOptions.order` must be `legacy` or `fifo`")),
        }
    }

    pub(crate) fn sort(&self, resources: &mut [Resource]) {
        resources.sort_by_cached_key(|resource| {
            let gvk = resource.gvk();
            let name = or(resource.name(), "~N");
            let (rank, kind) = self.key(gvk);
            // The core Namespace kind goes before other kinds of that name, although its group
            // sorts last.
            let kind = if gvk.kind == "Namespace" && gvk.group.is_empty() && rank != 0 {
                String::new()
            } else {
                kind
            };
            (rank, kind, [or(resource.namespace(), "~X"), name].join("|"))
        });
    }

    pub(crate) fn key(&self, gvk: Gvk<'_>) -> (isize, String) {
        let place = |kinds: &[&str]| kinds.iter().rposition(|kind| *kind == gvk.kind);
        let rank = match (place(&self.last), place(&self.first)) {
            (Some(at), _) => at.cast_signed() + 1,
            (None, Some(at)) => at.cast_signed() - self.first.len().cast_signed(),
            (None, None) => 0,
        };
        (rank, [or(gvk.group, "~G"), or(gvk.version, "~V"), or(gvk.kind, "~K")].join("_"))
    }
}

fn or<'a>(text: &'a str, instead: &'a str) -> &'a str {
    if text.is_empty() { instead } else { text }
}
