//! Opening one kustomization, and checking what sort it is.

use std::path::Path;

use caulk_base::Diagnostic;

use super::Layer;
use crate::Result;
use crate::context::Context;
use crate::files::Root;
use crate::model::Kustomization;

impl<'a> Layer<'a> {
    pub(super) fn load(root: Root<'a>, context: &mut Context) -> Result<Self> {
        let source = root.kustomization()?;
        context.includes.add(&root.folder, source.text().len(), &context.limits)?;
        let file = Kustomization::parse(&source, &context.limits, &mut context.warnings)?;
        if !file.has_content {
            let error = Diagnostic::error(format!("{} is empty", source.name()));
            return Err(error.help("if that is meant, write `resources: []`"));
        }
        check_kind(&file)?;
        context.warnings.extend(deprecations(&file, source.name()));
        context
            .schema
            .choose(&root, &file.openapi)
            .map_err(|error| error.at(&file.openapi.span))?;
        let file_name =
            Path::new(source.name()).file_name().unwrap_or_default().display().to_string();
        Ok(Self { root, namespace: file.namespace.value.clone(), file, file_name, origin: None })
    }

    /// Opens a base or a component of this kustomization.
    pub(super) fn enter(
        &self,
        entry: &str,
        as_component: bool,
        context: &mut Context,
    ) -> Result<Self> {
        let mut child = Self::load(self.root.enter(entry)?, context)?;
        if (child.file.kind.as_str() == "Component") != as_component {
            let (is, field) =
                if as_component { ("is not", "resources") } else { ("is", "components") };
            return Err(Diagnostic::error(format!(
                "{} {is} a Component",
                child.root.shown.display()
            ))
            .help(format!("list it under `{field}`, or change its `kind`")));
        }
        if child.namespace.is_empty() {
            child.namespace.clone_from(&self.namespace);
        }
        child.origin = self.origin.as_ref().map(|origin| origin.of_entry(entry));
        Ok(child)
    }
}

fn check_kind(file: &Kustomization) -> Result<()> {
    let expected = match file.kind.as_str() {
        "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
        "Component" => "kustomize.config.k8s.io/v1alpha1",
        _ => {
            let error = Diagnostic::error("`kind` must be `Kustomization` or `Component`");
            return Err(error.at(&file.kind.span));
        }
    };
    if file.api_version.is_empty() || *file.api_version == expected {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`apiVersion` must be `{expected}`")).at(&file.api_version.span))
}

/// Warns of deprecated fields. The warnings quote no line, since a third party's base may have
/// many.
fn deprecations(file: &Kustomization, name: &str) -> impl Iterator<Item = Diagnostic> {
    let fields = [
        ("bases", "resources", file.bases.is_some()),
        ("commonLabels", "labels", file.common_labels.is_some()),
        ("imageTags", "images", file.image_tags.is_some()),
        ("patchesJson6902", "patches", file.patches_json6902.is_some()),
        ("patchesStrategicMerge", "patches", file.patches_strategic_merge.is_some()),
        ("vars", "replacements", file.vars.is_some()),
    ];
    fields.into_iter().filter(|(_, _, is_used)| *is_used).map(move |(old, new, _)| {
        Diagnostic::warning(format!("{name}: `{old}` is deprecated in favour of `{new}`"))
    })
}
