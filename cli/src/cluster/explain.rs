//! `caulk config --explain`.

use caulk_base::{Diagnostic, Span};
use caulk_spec::Explanation;
use serde::Serialize;

use super::config::Syntax;
use crate::terminal;

/// An item of `-o json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explained {
    version: u32,
    field: String,
    is_set: bool,
    value: serde_json::Value,
    at: Option<Place>,
    from: Vec<StateValue>,
    overrode: Vec<Place>,
}

#[derive(Serialize)]
struct StateValue {
    name: String,
    /// `None` for the command line.
    at: Option<Place>,
}

#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    column: usize,
}

pub(super) fn print(explanations: &[Explanation], syntax: Syntax) -> Result<(), Diagnostic> {
    let explained: Vec<Explained> = explanations.iter().map(Explained::of).collect();
    match syntax {
        Syntax::Json => terminal::print_json(&explained),
        Syntax::Yaml => {
            let text: String = explained.iter().map(Explained::text).collect();
            terminal::print(terminal::printable(&text).as_bytes())
        }
    }
}

impl Explained {
    fn of(explanation: &Explanation) -> Self {
        let state_value = |(name, at): &(String, Option<Span>)| StateValue {
            name: name.clone(),
            at: at.as_ref().map(Place::of),
        };
        Self {
            version: 1,
            field: explanation.field.clone(),
            is_set: explanation.value.is_some(),
            value: serde_json::to_value(&explanation.value).unwrap_or_default(),
            at: explanation.place.as_ref().map(Place::of),
            from: explanation.from.iter().map(state_value).collect(),
            overrode: explanation.overrode.iter().map(Place::of).collect(),
        }
    }

    fn text(&self) -> String {
        let (mut text, verb) = match self.value.as_str().filter(|it| !it.contains('\n')) {
            _ if !self.is_set => (format!("{} is not set\n", self.field), "dropped at"),
            Some(value) => (format!("{}: {value}\n", self.field), "set at"),
            None => (format!("{}: {}\n", self.field, self.value), "set at"),
        };
        self.at.iter().for_each(|at| text += &format!("  {verb} {at}\n"));
        for StateValue { name, at } in &self.from {
            let at = at.as_ref().map_or("on the command line".to_owned(), |at| format!("at {at}"));
            text += &format!("  from {name}, set {at}\n");
        }
        self.overrode.iter().for_each(|at| text += &format!("  overrides {at}\n"));
        text
    }
}

impl Place {
    fn of(span: &Span) -> Self {
        Self { file: span.source().name().to_owned(), line: span.line(), column: span.column() }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
