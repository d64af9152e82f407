//! Kustomizations, with their field paths, selectors, patches and env files, and edits to them.

use std::path::Path;

use caulk_base::{Limits, Source};
use caulk_kustomize::edit::{Editor, Name};
use caulk_kustomize::{Kustomizer, Memory, Options};

use crate::low_limits;

/// The input is a kustomization, then a line `===`, then the file `input` that it may name.
pub fn check(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (kustomization, other) = text.split_once("\n===\n").unwrap_or((text, ""));
    let files = Memory::from_iter([("kustomization.yaml", kustomization), ("input", other)]);
    // By default a build runs no program and makes no connection.
    let options = Options { limits: low_limits(), ..Options::default() };
    check_edit(&files, &options);

    let kustomizer = Kustomizer::new(options);
    let build = || kustomizer.build(&files, "/").ok().map(|output| output.to_yaml());
    let Some(yaml) = build() else { return false };
    assert_eq!(build().as_ref(), Some(&yaml));
    true
}

fn check_edit(files: &Memory, options: &Options) {
    let Ok(mut editor) = Editor::open(files, Path::new("/"), options) else { return };
    editor.set_name(Name::Namespace, "edited");
    let Ok(content) = editor.content() else { return };
    let source = Source::decode("edited", &content).expect("an edit keeps the encoding");
    let documents =
        caulk_yaml::parse_allowing_repeats(&source, &Limits::default(), &mut Vec::new());
    let documents = documents.expect("an edit leaves YAML");
    assert!(
        documents.iter().any(|it| it.get("namespace").and_then(|it| it.as_str()) == Some("edited"))
    );
}
