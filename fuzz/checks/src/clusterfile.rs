//! Clusterfiles in the three dialects.

use caulk_base::Source;
use caulk_spec::Loader;

use crate::low_limits;

pub fn check(input: &[u8]) -> bool {
    let Ok(source) = Source::decode("Clusterfile", input) else { return false };
    // A template could look up a host name. Templates have a target of their own.
    if source.text().contains("{{") {
        return false;
    }
    let loader = Loader { limits: low_limits(), ..Loader::default() };
    match loader.load(&source) {
        Ok(file) => {
            assert!(!file.warnings.has_errors(), "a file with an error was taken");
            assert_eq!(loader.load(&source).ok().map(|again| again.cluster), Some(file.cluster));
            true
        }
        Err(problems) => {
            assert!(problems.has_errors(), "a refusal gives no reason");
            false
        }
    }
}
