//! Moving objects into a namespace.

use std::sync::LazyLock;

use caulk_yaml::Node;
use serde::Deserialize;

use crate::Result;
use crate::model::FieldSpec;
use crate::resource::{NO_NAMESPACE, Resource, Resources, Switch};
use crate::tree::{self, walk::Make};

/// Which subjects of a role binding move with it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Subjects {
    /// Those named `default`.
    #[default]
    #[serde(alias = "")]
    DefaultOnly,
    AllServiceAccounts,
    None,
}

#[derive(Default)]
pub(crate) struct Namespace<'a> {
    pub(crate) name: &'a str,
    pub(crate) specs: &'a [FieldSpec],
    pub(crate) unset_only: bool,
    pub(crate) subjects: Subjects,
}

impl Namespace<'_> {
    pub(crate) fn apply(&self, resources: &mut Resources) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        for resource in resources.iter_mut().filter(|resource| !resource.is_on(Switch::FROM_HELM)) {
            resource.remember_id();
            self.apply_to(resource)?;
        }
        resources.check_unique()
    }

    pub(crate) fn apply_to(&self, resource: &mut Resource) -> Result<()> {
        const OWN: &str = "metadata/namespace";
        static OWN_SPEC: LazyLock<FieldSpec> = LazyLock::new(|| FieldSpec::everywhere(OWN));
        let mut set = |field: &mut Node| self.set(field);
        if resource.id().namespace != NO_NAMESPACE {
            resource.visit(&OWN_SPEC, Make::Scalar, &mut set)?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(resource.kind()) {
            self.move_subjects(&mut resource.node)
                .map_err(|error| resource.name_in_error(error))?;
        }
        for spec in self.specs {
            let is_done = match spec.path.as_str() {
                OWN => true,
                "metadata/name" => resource.api_version() != "v1",
                "subjects/namespace" => is_binding(&spec.kind),
                _ => false,
            };
            if !is_done {
                resource.visit(spec, Make::Scalar, &mut set)?;
            }
        }
        Ok(())
    }

    fn move_subjects(&self, binding: &mut Node) -> Result<()> {
        let (key, wanted) = match self.subjects {
            Subjects::DefaultOnly => ("name", "default"),
            Subjects::AllServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(()),
        };
        let Some(list) = binding.get_mut("subjects").filter(|list| !list.is_null()) else {
            return Ok(());
        };
        let Some(subjects) = list.as_sequence_mut() else {
            return Err(tree::mismatch("a list of subjects", list));
        };
        for subject in subjects.iter_mut().filter(|subject| !subject.is_null()) {
            if subject.as_mapping().is_none() {
                return Err(tree::mismatch("a subject", subject));
            }
            if tree::text_of(subject, key) == wanted {
                match subject.get_mut("namespace") {
                    Some(field) => self.set(field)?,
                    None => _ = subject.insert("namespace", Node::string(self.name)),
                }
            }
        }
        Ok(())
    }

    fn set(&self, field: &mut Node) -> Result<()> {
        if self.unset_only && !tree::is_empty(field) && field.text() != Some("") {
            return Ok(());
        }
        tree::assign_scalar(field, Node::string(self.name))
    }
}
