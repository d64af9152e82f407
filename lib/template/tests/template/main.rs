//! The crate as its users see it. `e2e/tests/templates` compares its results with helm's.
#![cfg(test)]

mod crypto;
mod functions;
mod language;
mod laws;
mod limits;
mod set_values;

use caulk_base::{Limits, Source};
use caulk_template::{Options, TemplateError, Value, render};
use caulk_yaml::Node;

const DATA: &str =
    "{name: web, port: 80, none: null, ips: [a, b], labels: {tier: front, app: shop}}";

fn node(yaml: &str) -> Node {
    caulk_yaml::parse(&Source::new("data.yaml", yaml), &Limits::default()).unwrap().remove(0)
}

fn attempt(template: &str, options: &Options) -> Result<String, TemplateError> {
    render(&Source::new("t.tmpl", template), &Value::from_node(&node(DATA)), options)
}

fn text(template: &str) -> String {
    attempt(template, &Options::default()).unwrap_or_else(|error| panic!("{error}\n{template}"))
}

fn failure(template: &str) -> String {
    attempt(template, &Options::default()).expect_err(template).to_string()
}
