//! Expansion of `$(KEY)` in a shell line.
//!
//! A value is never pasted into the line. It is assigned to a private shell variable, and the
//! reference becomes a use of that variable, quoted to suit its place. So even where the line is
//! misread here, the shell never parses a value.

mod commands;
mod heredoc;
mod pieces;
mod quoting;
mod rewriter;
mod split;

use std::borrow::Cow;

use caulk_base::Diagnostic;

use self::pieces::Piece;
use self::rewriter::Rewriter;
use super::Remark;
use crate::Env;

/// Returns a script that runs `line` with its references expanded.
pub(super) fn expand(
    line: &str,
    env: &Env,
    remarks: &mut Vec<Remark>,
) -> Result<String, Diagnostic> {
    let pieces = pieces::scan(line, env);
    if let Some(plain) = pieces.iter().map(Piece::as_char).collect() {
        return Ok(plain);
    }
    let mut rewriter = Rewriter::new(&pieces, remarks);
    rewriter.commands(None)?;
    Ok(rewriter.into_script())
}

/// Quotes `word` as one shell word, or leaves it bare where that is safe.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:,=@%+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(caulk_base::shell::quote(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::env;

    fn remarks(line: &str, assignments: &[&str]) -> Vec<Remark> {
        let mut remarks = Vec::new();
        expand(line, &env(assignments), &mut remarks).unwrap();
        remarks
    }

    #[test]
    fn a_line_with_no_reference_only_loses_its_doubled_dollars() {
        let script = expand("echo $$HOME $(pwd) $$(date) ${K:-x}", &env(&["K=1"]), &mut Vec::new());
        assert_eq!(script.unwrap(), "echo $HOME $(pwd) $(date) ${K:-x}");
    }

    #[test]
    fn unknown_references_and_dropped_characters_are_remarked_on() {
        assert_eq!(
            remarks("echo $(NOPE) $$(TEXT) # $(NOTE)", &[]),
            [Remark::Unknown("NOPE".into())]
        );
        assert_eq!(
            remarks("helm $(OPTS)", &["OPTS=--set 'a=b c'"]),
            [Remark::Dropped("OPTS".into())]
        );
        assert_eq!(remarks("helm $(OPTS) \"$(Q)\"", &["OPTS= --set a=b ", "Q='x'"]), []);
    }

    #[test]
    fn arithmetic_takes_only_whole_numbers() {
        let lines = [
            "echo $(( $(N) + 1 ))",
            "(( \"$(N)\" > 1 ))",
            "echo $[$(N)]",
            "echo ${a[$(N)]}",
            "echo ${s:$(N)}",
            "[[ $(N) -gt 1 ]]",
            "[[ 1 -gt x$(N) ]]",
            "a[$(N)]=1",
        ];
        for line in lines {
            assert!(expand(line, &env(&["N=-12"]), &mut Vec::new()).is_ok(), "{line}");
            let error = expand(line, &env(&["N=a[`id`]"]), &mut Vec::new()).unwrap_err();
            assert!(error.message.contains("whole number"), "{line}: {error}");
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        let line = "\"$( ".repeat(100_000) + "$(K)";
        assert!(expand(&line, &env(&["K=1"]), &mut Vec::new()).is_err());
    }
}
