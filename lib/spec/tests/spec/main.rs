//! Loading and merging, through the crate's public interface.

mod dialects;
mod merging;
mod mistakes;
mod properties;

use caulk_base::{Diagnostics, Source};
use caulk_spec::{Clusterfile, Loader, Spec};
use serde_json::Value;

const CAULK: &str = "caulk/v1";
const SEALOS: &str = "apps.sealos.io/v1beta1";
const SEALER: &str = "sealer.io/v2";

fn load(text: &str) -> Result<Clusterfile, Diagnostics> {
    Loader::default().load(&Source::new("Clusterfile", text))
}

/// The `spec` starts on line 4.
fn file(api_version: &str, spec: &str) -> String {
    format!("apiVersion: {api_version}\nkind: Cluster\nmetadata: {{name: edge}}\nspec: {spec}\n")
}

fn spec(text: &str) -> Spec {
    load(&file(CAULK, text)).expect("a valid file").cluster.spec
}

fn as_json(spec: &Spec) -> Value {
    serde_json::to_value(spec).expect("a Spec is JSON")
}
