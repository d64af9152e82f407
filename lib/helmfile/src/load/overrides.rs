//! What the command line sets in every state.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use crate::{Options, Spec};

pub(super) fn refuse_conflicts(document: &Node, options: &Options) -> Result<(), Diagnostic> {
    for (key, flag, given) in [
        ("kubeContext", "--kube-context", &options.kube_context),
        ("namespace", "--namespace", &options.namespace),
        ("chart", "--chart", &options.chart),
    ] {
        let own = document.get(key).filter(|own| own.as_str().is_some_and(|text| !text.is_empty()));
        if let Some(own) = own.filter(|_| !given.is_empty()) {
            return Err(Diagnostic::error(format!(
                "{flag} cannot be used with a top-level `{key}`"
            ))
            .at(own.span())
            .help("leave out one of the two"));
        }
    }
    Ok(())
}

pub(super) fn apply(spec: &mut Spec, options: &Options) {
    for (field, given) in [
        (&mut spec.kube_context, &options.kube_context),
        (&mut spec.helm_defaults.kube_context, &options.kube_context),
        (&mut spec.namespace, &options.namespace),
        (&mut spec.chart, &options.chart),
    ] {
        if !given.is_empty() {
            field.clone_from(given);
        }
    }
    for (field, given, usual) in [
        (&mut spec.helm_binary, &options.helm_binary, "helm"),
        (&mut spec.kustomize_binary, &options.kustomize_binary, "kustomize"),
    ] {
        if !given.is_empty() && given != usual {
            field.clone_from(given);
        } else if field.is_empty() {
            usual.clone_into(field);
        }
    }
}
