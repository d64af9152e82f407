//! Properties of the parser, on text that is drawn from a fixed seed.

use caulk_base::{Diagnostic, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Instruction, Kubefile, Variables};

/// Sets the variable `V`, and no other.
struct OnlyV<'a>(&'a str);

impl Variables for OnlyV<'_> {
    fn value(&self, name: &str, _: bool) -> Result<Option<String>, Diagnostic> {
        Ok((name == "V").then(|| self.0.to_owned()))
    }
}

fn assigned(line: &str, v: &str) -> Vec<(String, String)> {
    let kubefile =
        Kubefile::parse(&Source::new("Kubefile", format!("FROM scratch\n{line}"))).unwrap();
    let instruction = &kubefile.stages[0].instructions[0];
    instruction.words(&instruction.text, &OnlyV(v)).assignments().unwrap()
}

fn pair(key: &str, value: &str) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

const VALUE: &str = r#"[a é#=$\\"'{}():\t-]{0,12}"#;
const NOISE: &str = r#"(\n(ENV|COPY|CMD|FROM|ARG) |--from=|\$\{|:-|[V é#=$\\"'}\[\],\n])*"#;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_quoted_value_reads_back(value in VALUE) {
        let double = value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
        let single = value.replace('\'', r"'\''");
        let read = assigned(&format!("ENV A=\"{double}\" B='{single}'"), "");
        prop_assert_eq!(read, [pair("A", &value), pair("B", &value)]);
    }

    #[test]
    fn a_variables_value_is_never_syntax(value in VALUE) {
        let read = assigned("ENV A=$V B=\"${V}\" C=${U:-$V}", &value);
        prop_assert_eq!(read, ["A", "B", "C"].map(|key| pair(key, &value)));
    }

    #[test]
    fn a_line_can_be_continued_anywhere(at in 1..18_usize) {
        let line = "ENV A=\"x y\" B=${V}";
        let continued = format!("{}\\ \n# note\n\n{}", &line[..at], &line[at..]);
        prop_assert_eq!(assigned(&continued, "v"), assigned(line, "v"));
    }

    #[test]
    fn any_text_is_read_or_refused_with_its_place(text in NOISE) {
        match Kubefile::parse(&Source::new("Kubefile", format!("FROM scratch\nENV A={text}"))) {
            Err(errors) => prop_assert!(errors.iter().all(|error| !error.labels.is_empty())),
            Ok(kubefile) => {
                for instruction in kubefile.stages.iter().flat_map(|stage| &stage.instructions) {
                    prop_assert!(!instruction.text.is_empty());
                    // Whatever they answer, they must not panic.
                    _ = instruction.items(&OnlyV("v"));
                    _ = instruction.words(&instruction.text, &OnlyV("v")).assignments();
                    _ = Instruction::list(&instruction.text);
                }
            }
        }
    }
}
