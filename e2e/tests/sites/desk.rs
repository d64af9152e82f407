//! An operator with some files, and no host.

use caulk_e2e::{Caulk, Outcome, indented};
use serde_json::Value;

pub(crate) const HEAD: &str = "apiVersion: caulk/v1\nkind: Cluster\n";

/// In each text, `<head>` stands for [`HEAD`].
pub(crate) fn desk(files: &[(&str, &str)]) -> Caulk {
    let caulk = Caulk::new();
    for (name, text) in files {
        caulk.write(name, indented(text, "").replace("<head>\n", HEAD));
    }
    caulk
}

/// The `spec` that `config -f` shows with these further words.
#[track_caller]
pub(crate) fn spec(caulk: &Caulk, words: &str) -> Value {
    caulk.run(&format!("config -o json -f {words}")).succeeds().json()["spec"].take()
}

/// What loading the first of these files says, which must fail.
#[track_caller]
pub(crate) fn refusal(files: &[(&str, &str)]) -> Outcome {
    desk(files).run(&format!("config -f {}", files[0].0)).fails()
}
