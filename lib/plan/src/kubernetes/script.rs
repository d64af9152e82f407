//! Calls of the shell functions in `scripts/`.

use caulk_spec::{Program, quote};

const COMMON: &str = include_str!("scripts/common.sh");

/// Runs the function `name`, with `functions` and those of `common.sh` in scope.
pub fn call(functions: &str, name: &str, arguments: &[&str]) -> Program {
    let words: Vec<_> = arguments.iter().map(|argument| quote(argument)).collect();
    Program::Shell(format!("{COMMON}\n{functions}\n{name} {}", words.join(" ")))
}
