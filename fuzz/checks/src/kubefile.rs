//! A Kubefile's lines, words and variables. Nothing is built.

use caulk_base::{Diagnostic, Source};
use caulk_pack::kubefile::{Instruction, Kubefile, Variables};

/// Stands for a value. It means nothing to the parser.
const MARK: &str = "\u{e000}";
const SYNTAX: &str = " a\t'\"\\`$V ${V} } # \",\"\n";

/// `E` is empty, `U` is unset, and every other variable has this value.
struct AllAre(&'static str);

impl Variables for AllAre {
    fn value(&self, name: &str, _: bool) -> Result<Option<String>, Diagnostic> {
        Ok((name != "U").then(|| if name == "E" { "" } else { self.0 }.to_owned()))
    }
}

pub fn check(input: &[u8]) -> bool {
    let Ok(source) = Source::decode("Kubefile", input) else { return false };
    let kubefile = match Kubefile::parse(&source) {
        Ok(kubefile) => kubefile,
        Err(errors) => {
            let is_placed = |it: &Diagnostic| !it.labels.is_empty() || it.message.contains("FROM");
            assert!(errors.has_errors() && errors.iter().all(is_placed), "{errors}");
            return false;
        }
    };
    assert!(!kubefile.stages.is_empty());
    let staged =
        kubefile.stages.iter().flat_map(|it| [&it.from].into_iter().chain(&it.instructions));
    let mut read_to = 0;
    for instruction in kubefile.arguments.iter().chain(staged) {
        assert!(read_to <= instruction.span.range().start, "{} is out of order", instruction.span);
        read_to = instruction.span.range().end;
        assert!(!instruction.text.is_empty() && !instruction.text.contains('\n'));
        check_values_are_no_syntax(instruction);
        check_quoted_words_read_back(instruction);
    }
    true
}

fn check_values_are_no_syntax(instruction: &Instruction) {
    // A JSON list can also spell the mark as an escape.
    if instruction.text.contains(MARK) || instruction.text.to_lowercase().contains("\\ue000") {
        return;
    }
    let filled = |words: Vec<String>| words.iter().map(|it| it.replace(MARK, SYNTAX)).collect();
    let expected = readings(instruction, &AllAre(MARK)).map(|words| words.map(filled));
    assert_eq!(readings(instruction, &AllAre(SYNTAX)), expected);
}

/// Each way in which a build reads an instruction's text.
fn readings(instruction: &Instruction, variables: &AllAre) -> [Option<Vec<String>>; 4] {
    let words = || instruction.words(&instruction.text, variables);
    let with_key = |(key, value): (String, Option<String>)| [key].into_iter().chain(value);
    [
        instruction.items(variables).ok(),
        words().rest().ok().map(|rest| vec![rest]),
        words().pairs().ok().map(|pairs| pairs.into_iter().flat_map(with_key).collect()),
        words().assignments().ok().map(|it| it.into_iter().flat_map(<[_; 2]>::from).collect()),
    ]
}

fn check_quoted_words_read_back(instruction: &Instruction) {
    let variables = AllAre(SYNTAX);
    let Ok(words) = instruction.items(&variables) else { return };
    let quote = |word: &String| format!("'{}' ", word.replace('\'', r#"'"'"'"#));
    let quoted: String = words.iter().map(quote).collect();
    assert_eq!(instruction.words(&quoted, &variables).all().ok(), Some(words));
}
