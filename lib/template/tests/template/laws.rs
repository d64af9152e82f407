//! Seeded property tests.

use caulk_base::{Limit, Limits, Source};
use caulk_template::{Functions, Options, Value, render_bytes, set_value};
use caulk_yaml::Node;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::text;

const WORDS: &[&str] = &[
    "{{", "{{", "}}", "}}", "{{- ", " -}}", " ", " ", " ", "\n", "if", "else", "end", "range",
    "with", "define", "block", "template", "break", "$x", "$", ":=", "=", ",", "|", "(", ")", ".",
    ".a", "1", "-", "0x", "1e", "i", "_", "\"", "\"a\"", "`", "'", "\\", "/*", "*/", "é", "nil",
    "and", "len",
];

const ARGUMENTS: &[&str] = &[
    "0",
    "1",
    "-1",
    "7",
    "9223372036854775807",
    "-9223372036854775808",
    "1e308",
    "1i",
    "nil",
    "true",
    "(add -9223372036854775808)",
    "(float64 `nan`)",
    "``",
    "`é`",
    "`a b`",
    r#""\xff\x00""#,
    "`%[9]*.*x%`",
    "`(`",
    "`-9999999h`",
    "`2006 002 Z07 .000`",
    "`1.x`",
    "`::/0`",
    "`//[%`",
    "`==`",
    "list",
    "dict",
    "(list 1 nil)",
    "(dict `a` dict)",
    "now",
    "(semver `1`)",
];

/// These functions are slow by design, or use the network.
const LEFT_OUT: [&str; 5] = ["gen", "bcrypt", "htpasswd", "derivePassword", "getHostByName"];

fn assert_renders_or_says_where(template: &str) {
    let limits = Limits::default();
    let limits =
        Limits { template_steps: Limit { value: 20_000, ..limits.template_steps }, ..limits };
    let options = Options { limits, ..Options::default() };
    if let Err(error) = render_bytes(&Source::new("t", template), &Value::Nil, &options) {
        assert!(error.span().is_some(), "{error}");
    }
}

/// Every function, on arguments that are mostly wrong for it.
fn calls() -> impl Strategy<Value = String> {
    let functions = Functions::standard();
    let names =
        functions.names().filter(|name| !LEFT_OUT.iter().any(|start| name.starts_with(start)));
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    (select(names), vec(select(ARGUMENTS), 1..4))
        .prop_map(|(name, arguments)| format!("{{{{ {name} {} }}}}", arguments.join(" ")))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_renders_or_fails_at_a_place(words in vec(select(WORDS), 0..16)) {
        assert_renders_or_says_where(&format!("{{{{{}}}}}", words.concat()));
    }

    #[test]
    fn any_call_returns_or_fails_at_a_place(call in calls()) {
        assert_renders_or_says_where(&call);
    }

    #[test]
    fn any_string_survives_yaml_and_json(string in "(\\PC|[ \n\t:#'\"0-9-]|long words ){0,40}") {
        let literal: String = string.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        let template = format!(
            "{{{{ $m := dict `k` \"{literal}\" }}}}{{{{ (print (toYaml $m) \"\\n\" | fromYaml | toJson | fromJson).k }}}}"
        );
        prop_assert_eq!(text(&template), string);
    }

    #[test]
    fn a_refused_assignment_changes_nothing(assignment in r"[ab01=.,\[\]{}\\]{0,12}") {
        let mut values = Node::null();
        if set_value(&mut values, &assignment).is_err() {
            prop_assert!(values.is_null());
        }
    }
}
