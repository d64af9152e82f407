//! The cases in `language.txt` and `functions.txt`.

use std::collections::HashSet;

use caulk_template::Functions;

use crate::judge::{assert_agreement, fixture};

/// helm removes or disables the first three, and the others are sealos' own.
const NOT_IN_HELM: [&str; 5] = ["env", "expandenv", "getHostByName", "ipNet", "ipAt"];

/// Cases are set apart by lines and by ` ;; `. One without `{{` is a pipeline, whose type and
/// value are shown. `⏎` stands for a line break.
fn cases(file: &str) -> Vec<String> {
    let shown = |pipeline: &str| {
        format!("{{{{ $r := {pipeline} }}}}{{{{ typeOf $r }}}} {{{{ $r }}}} {{{{ toJson $r }}}}")
    };
    let text = fixture(file);
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases = lines.flat_map(|line| line.split(" ;; "));
    cases
        .map(|case| if case.contains("{{") { case.replace('⏎', "\n") } else { shown(case) })
        .collect()
}

#[test]
fn the_language_is_gos() {
    assert_agreement(&cases("language.txt"), usize::MAX);
}

#[test]
fn each_function_gives_what_helm_gives() {
    assert_agreement(&cases("functions.txt"), usize::MAX);
}

#[test]
fn the_tables_call_every_function() {
    let text = [cases("language.txt"), cases("functions.txt")].concat().join(" ");
    let words: HashSet<&str> = text.split([' ', '(', ')']).chain(NOT_IN_HELM).collect();
    let functions = Functions::standard();
    let uncalled: Vec<&str> = functions.names().filter(|name| !words.contains(name)).collect();
    assert_eq!(uncalled, [""; 0]);
}

/// Go's `slice` takes a string, and helm has only Sprig's, which does not.
#[test]
#[should_panic = "1 differ"]
fn a_difference_does_not_go_unnoticed() {
    assert_agreement(&[r#"{{ slice "abc" 1 }}"#.to_owned()], 0);
}
