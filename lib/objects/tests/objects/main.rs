//! Readiness and drift, on objects as the API server gives them, and the images that they name.
#![cfg(test)]

mod drift;
mod images;
mod readiness;

use caulk_base::Limits;
use caulk_objects::live::Live;
use caulk_objects::manifest::{self, Declared};

/// `fields` are those of a YAML mapping. Unless they have metadata, the object is named `web`.
fn declared(kind: &str, fields: &str) -> Declared {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let metadata = if fields.starts_with("metadata") { "" } else { "metadata: {name: web}, " };
    let text = format!("{{apiVersion: {api_version}, kind: {kind}, {metadata}{fields}}}");
    manifest::objects_of_file("a", text.as_bytes(), "default", &Limits::default())
        .unwrap()
        .remove(0)
}

fn live(kind: &str, fields: &str) -> Live {
    Live::all_in((*declared(kind, fields).value).clone()).remove(0)
}
