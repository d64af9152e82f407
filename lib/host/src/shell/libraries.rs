//! Sends a shell each library of functions once, and in few bytes.
//!
//! A shell reads a request with one system call for each byte, so that it never reads too far.

use caulk_base::shell::quote;

/// The libraries that one shell holds. They are text in its variables, so that a request still sees
/// only the functions that it asks for.
#[derive(Default)]
pub(super) struct Libraries {
    known: Vec<&'static str>,
    definitions: String,
}

impl Libraries {
    /// The lines that run the libraries.
    pub(super) fn source(&mut self, libraries: &[&'static str]) -> String {
        libraries.iter().map(|it| format!("eval \"${}\"\n", self.variable(it))).collect()
    }

    /// The lines that set the variables that the shell lacks. They must run outside any subshell.
    pub(super) fn take_definitions(&mut self) -> String {
        std::mem::take(&mut self.definitions)
    }

    fn variable(&mut self, library: &'static str) -> String {
        let number = self.known.iter().position(|known| *known == library);
        let variable = format!("caulk_library_{}", number.unwrap_or(self.known.len()));
        if number.is_none() {
            self.known.push(library);
            self.definitions += &format!("{variable}={}\n", quote(&compact(library)));
        }
        variable
    }
}

/// Leaves out comments, blank lines and indentation, so a library must have none inside a string.
pub(crate) fn compact(library: &str) -> String {
    let lines = library.lines().map(str::trim_start);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    code.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_sent_once() {
        let mut libraries = Libraries::default();
        let first = libraries.source(&["# Greets.\nf() {\n    echo '#'\n}\n"]);
        let sent = libraries.take_definitions();
        let second = libraries.source(&["g() { f; }", "# Greets.\nf() {\n    echo '#'\n}\n"]);
        let sent_next = libraries.take_definitions();
        assert!(!sent.contains("Greets") && !sent_next.contains("echo"), "{sent}{sent_next}");

        let text = format!("{sent}({first}f)\n{sent_next}({second}g)");
        assert_eq!(duct::cmd!("sh", "-c", text).read().unwrap(), "#\n#");
    }

    #[test]
    fn compacting_changes_no_function() {
        // bash prints the functions that it has parsed, in its own layout.
        let parsed = |text: &str| {
            let text = format!("set -- :\n{text}\ndeclare -f; echo \"${{newline-}}.\"");
            duct::cmd!("bash", "-c", text).read().unwrap()
        };
        let folder = std::fs::read_dir("src/scripts").unwrap();
        let paths = folder.map(|entry| entry.unwrap().path());
        // This one is a program, and is sent as it is.
        let files = paths.filter(|path| !path.ends_with("caller.sh"));
        let mut texts: Vec<_> = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert!(texts.len() > 10);
        texts.extend([caulk_base::shell::DISCARD, caulk_base::shell::REPLACE].map(str::to_owned));
        for text in texts {
            assert_eq!(parsed(&compact(&text)), parsed(&text));
        }
    }
}
