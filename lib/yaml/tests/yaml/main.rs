//! The crate as its users see it.
#![cfg(test)]

mod emitting;
mod laws;
mod parsing;
mod typed;

use caulk_base::{Limits, Source};
use caulk_yaml::{Node, YamlError, parse};

fn documents(text: &str) -> Result<Vec<Node>, YamlError> {
    parse(&Source::new("f.yaml", text), &Limits::default())
}

fn node(text: &str) -> Node {
    documents(text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0)
}
