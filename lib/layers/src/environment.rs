//! The values that templates see, by where they came from.

use caulk_template::Value;
use caulk_yaml::{Mapping, Node};

use crate::{Lists, Policy, Record, merge_values};

/// The environment that needs no definition.
pub const DEFAULT_ENVIRONMENT: &str = "default";

#[derive(Clone, Debug)]
pub struct Environment {
    pub name: String,
    pub kube_context: String,
    /// From the top-level `values`.
    pub defaults: Node,
    /// From the environment's `values` and `secrets`, and from [`Overrides::values`].
    pub values: Node,
    /// From [`Overrides::assigned`].
    pub assigned: Node,
    policy: Policy,
}

/// What the command line or a parent file lays over a file's own values.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// From files and mappings.
    pub values: Option<Node>,
    /// From [`assign`](crate::assign). Its lists merge by position.
    pub assigned: Option<Node>,
}

impl Overrides {
    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_none() && self.assigned.is_none()
    }
}

pub(crate) fn no_values() -> Node {
    Mapping::default().into()
}

impl Environment {
    pub fn new(name: &str, policy: Policy) -> Self {
        let defaults = no_values();
        let values = no_values();
        let assigned = no_values();
        Self {
            name: name.to_owned(),
            kube_context: String::new(),
            defaults,
            values,
            assigned,
            policy,
        }
    }

    /// The merged values, which templates see as `.Values`.
    pub fn merged(&self) -> Node {
        let mut merged = self.defaults.clone();
        self.lay(&mut merged, &self.values);
        merge_values(&mut merged, &self.assigned, Lists::ByPosition);
        merged
    }

    /// The value that templates see as `.Environment`.
    pub fn to_value(&self) -> Value {
        let fields = [
            ("Name", self.name.as_str().into()),
            ("KubeContext", self.kube_context.as_str().into()),
            ("Values", Value::from_node_with_times(&self.values)),
            ("Defaults", Value::from_node_with_times(&self.defaults)),
            ("CLIOverrides", Value::from_node_with_times(&self.assigned)),
        ];
        Record::value("environment.Environment", fields)
    }

    /// The data (`.`) for rendering a part or an environment's values file, with `values` as
    /// `.Values`.
    pub(crate) fn template_data(&self, namespace: &str, values: &Node) -> Value {
        let mut shown = self.clone();
        merge_values(&mut shown.values, &self.assigned, Lists::ByPosition);
        let values = Value::from_node_with_times(values);
        let fields = [
            ("Environment", shown.to_value()),
            ("Namespace", namespace.into()),
            ("Values", values.clone()),
            ("StateValues", values),
        ];
        Record::value("*state.EnvironmentTemplateData", fields)
    }

    pub(crate) fn add_values(&mut self, upper: &Node) {
        let mut values = std::mem::take(&mut self.values);
        self.lay(&mut values, upper);
        self.values = values;
    }

    pub(crate) fn overridden(mut self, overrides: &Overrides) -> Self {
        if let Some(values) = &overrides.values {
            self.add_values(values);
        }
        self.assigned = overrides.assigned.clone().unwrap_or(self.assigned);
        self
    }

    fn lay(&self, lower: &mut Node, upper: &Node) {
        match self.policy {
            Policy::Plain => caulk_yaml::merge(lower, upper),
            Policy::Helmfile => merge_values(lower, upper, Lists::WithGaps),
        }
    }
}
