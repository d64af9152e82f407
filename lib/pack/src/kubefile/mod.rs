//! A Kubefile, or a Dockerfile, as stages of instructions whose arguments are still text.

mod instruction;
mod lines;
#[cfg(test)]
mod properties;
mod words;

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Source};

pub use instruction::{Instruction, Keyword};
pub use words::{Variables, Words};

pub struct Kubefile {
    /// The `ARG`s before the first `FROM`.
    pub arguments: Vec<Instruction>,
    /// There is always at least one stage.
    pub stages: Vec<StageText>,
}

pub struct StageText {
    pub from: Instruction,
    pub instructions: Vec<Instruction>,
}

impl StageText {
    /// The name after `AS`, if there is one.
    pub fn name(&self) -> Option<&str> {
        match self.from.text.split_whitespace().collect::<Vec<_>>()[..] {
            [.., word, name] if word.eq_ignore_ascii_case("as") => Some(name),
            _ => None,
        }
    }
}

impl Kubefile {
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostics> {
        // More errors would bury the first, and a file that is not a Kubefile has one on every
        // line.
        const MOST_ERRORS: usize = 10;
        let mut kubefile = Self { arguments: Vec::new(), stages: Vec::new() };
        let mut errors = Diagnostics::default();
        for line in lines::split(source)? {
            let has_here_document = line.has_here_document();
            let added = Instruction::parse(line).and_then(|instruction| kubefile.add(instruction));
            let failed = errors.keep(added).is_none();
            if failed && (has_here_document || errors.iter().len() == MOST_ERRORS) {
                break;
            }
        }
        errors.into_result()?;
        if kubefile.stages.is_empty() {
            return Err(no_from().context(source.name()).into());
        }
        Ok(kubefile)
    }

    fn add(&mut self, instruction: Instruction) -> Result<(), Diagnostic> {
        match (instruction.keyword, self.stages.last_mut()) {
            (Keyword::From, _) => {
                self.stages.push(StageText { from: instruction, instructions: Vec::new() });
            }
            (_, Some(stage)) => stage.instructions.push(instruction),
            (Keyword::Arg, None) => self.arguments.push(instruction),
            (_, None) => {
                let error = no_from().at(&instruction.span);
                // The rest is then checked as a stage, and does not repeat the error.
                self.stages.push(StageText { from: instruction, instructions: Vec::new() });
                return Err(error);
            }
        }
        Ok(())
    }
}

fn no_from() -> Diagnostic {
    Diagnostic::error("a Kubefile must start with FROM").help("add `FROM scratch` at the top")
}
