//! Finds the binary, the repository and the installed tools, under cargo and under Bazel.

use std::env;
use std::path::{self, PathBuf};

/// `CAULK_BIN`, or else the binary that cargo built beside this test.
pub fn caulk_binary() -> PathBuf {
    let binary = variable("CAULK_BIN").unwrap_or_else(|| {
        let test = env::current_exe().expect("the test's own path");
        test.ancestors().nth(2).expect("cargo's target folder").join("caulk")
    });
    assert!(
        binary.is_file(),
        "{} is missing: run `cargo build`, or set CAULK_BIN",
        binary.display()
    );
    binary
}

/// `CAULK_PREVIOUS_BIN`, the binary of the release before this one.
pub fn previous_caulk_binary() -> PathBuf {
    let binary = variable("CAULK_PREVIOUS_BIN").filter(|binary| binary.is_file());
    binary.expect("CAULK_PREVIOUS_BIN names no file: set it to what e2e/previous-release prints")
}

/// A file or folder of the repository, named from its top.
pub fn repo_file(name: &str) -> PathBuf {
    // cargo starts a test in its crate, and Bazel at the top of its runfiles.
    let start = env::current_dir().expect("the working folder");
    let top = start.ancestors().find(|folder| folder.join("e2e/setup").exists());
    let file = top.expect("no e2e/setup in or above the working folder").join(name);
    assert!(file.exists(), "{} is missing", file.display());
    file
}

/// A program from a `conda` line of `e2e/packages.txt`, such as `helm3/bin/helm`.
pub fn tool(name: &str) -> PathBuf {
    let program = tools().join(name);
    assert!(program.is_file(), "{} is missing: run e2e/setup", program.display());
    program
}

pub(crate) fn tools() -> PathBuf {
    cache().join("tools")
}

/// The folder that `e2e/setup` fills.
pub fn cache() -> PathBuf {
    variable("CAULK_E2E_CACHE").unwrap_or_else(|| {
        let caches = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        caches.expect("no home folder: set CAULK_E2E_CACHE").join("caulk/e2e")
    })
}

fn variable(name: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(name)?).ok()
}
