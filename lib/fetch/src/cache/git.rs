//! Checks a repository out with the `git` program, which knows the user's keys, helpers and proxies.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, atomic};

use super::entry::is_revision;
use super::{Repository, local};
use crate::{ErrorKind, FetchError};

/// Git sets these for its hooks. If caulk ran in a hook, they would point its git commands at the
/// hook's repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

/// Git prints these when it reached the server and the reference does not exist.
const ANSWERS: [&str; 2] = ["couldn't find remote ref", "not our ref"];

/// Fills the empty folder `tree`, and gives the commit.
pub(super) fn check_out(
    repository: &Repository,
    offline: bool,
    work_folder: &Path,
    tree: &Path,
) -> Result<(String, Vec<Diagnostic>), FetchError> {
    let mut git =
        Git { repository, work_folder, tree, settings: vec!["core.autocrlf=false".to_owned()] };
    if let Some(credential) = repository.credential() {
        let store = work_folder.join("credential");
        atomic::write(&store, credential.as_bytes(), 0o600).map_err(local)?;
        let quoted = caulk_base::shell::quote(&store.to_string_lossy());
        git.settings.push("credential.helper=".to_owned());
        git.settings.push(format!("credential.helper=store --file={quoted}"));
    }
    git.run(&["init", "--quiet", "--template="])?;
    git.run(&["remote", "add", "--", "origin", &repository.address()])?;
    let commit = git.fetch()?;
    git.run(&["checkout", "--quiet", "--detach", &commit])?;
    if repository.submodules && tree.join(".gitmodules").exists() {
        let barred = ["http", "https", "ssh", "git"].into_iter().filter(|_| offline);
        git.settings.extend(barred.map(|protocol| format!("protocol.{protocol}.allow=never")));
        git.run(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
    }
    let warnings = keep_only_own_files(tree).map_err(local)?.into_iter().map(|link| {
        let link = link.display();
        Diagnostic::warning(format!("{repository}: left out {link}, which links outside it"))
    });
    Ok((commit, warnings.collect()))
}

struct Git<'a> {
    repository: &'a Repository,
    work_folder: &'a Path,
    tree: &'a Path,
    settings: Vec<String>,
}

impl Git<'_> {
    fn fetch(&self) -> Result<String, FetchError> {
        let reference = self.repository.reference.as_deref().unwrap_or("HEAD");
        let may_be_commit =
            reference.len() >= 4 && reference.bytes().all(|b| b.is_ascii_hexdigit());
        let name = match self.run(&["fetch", "--quiet", "--depth=1", "--", "origin", reference]) {
            Ok(_) => "FETCH_HEAD",
            // Some servers refuse a shallow fetch, and none resolves an abbreviated commit.
            Err(error) if error.diagnostic.message.contains("shallow") => {
                self.run(&["fetch", "--quiet", "--", "origin", reference]).map(|_| "FETCH_HEAD")?
            }
            Err(error) if may_be_commit && error.kind != ErrorKind::Transient => {
                self.run(&["fetch", "--quiet", "--tags", "origin"]).map(|_| reference)?
            }
            Err(error) => return Err(error),
        };
        let commit = self.run(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]).ok();
        commit.filter(|commit| is_revision(commit)).ok_or_else(|| {
            self.failure(ErrorKind::Final, "it has no such commit", "check the reference")
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<String, FetchError> {
        let settings = self.settings.iter().flat_map(|setting| ["-c", setting]);
        // Output goes to files. With pipes, caulk would wait for a credential helper that outlived
        // git.
        let output = self.work_folder.join("stdout");
        let errors = self.work_folder.join("stderr");
        let command = duct::cmd("git", settings.chain(arguments.iter().copied()))
            .dir(self.tree)
            .env("LC_ALL", "C")
            .stdin_null()
            .stdout_path(&output)
            .stderr_path(&errors)
            .unchecked();
        let command = REPOSITORY_VARIABLES.iter().fold(command, |it, name| it.env_remove(name));
        let process = command.start().map_err(|error| match error.kind() {
            NotFound => self.failure(ErrorKind::Unreachable, "git is not on PATH", "install git"),
            _ => local(error).into(),
        })?;
        let timeout = self.repository.timeout;
        let Some(outcome) = process.wait_timeout(timeout).map_err(local)? else {
            _ = process.kill().and_then(|()| process.wait().map(drop));
            let slow = format!("git {} took more than {timeout:?}", arguments[0]);
            return Err(self.failure(
                ErrorKind::Transient,
                &slow,
                "try again, or raise the timeout",
            ));
        };
        let said = fs_err::read(if outcome.status.success() { &output } else { &errors });
        let said = self.repository.masked(String::from_utf8_lossy(&said.map_err(local)?).trim());
        if outcome.status.success() {
            Ok(said)
        } else if ANSWERS.iter().any(|answer| said.contains(answer)) {
            Err(self.failure(ErrorKind::Final, &said, "check the reference"))
        } else {
            let help = "check the address, and that `git ls-remote` can read it";
            Err(self.failure(ErrorKind::Unreachable, &said, help))
        }
    }

    fn failure(&self, kind: ErrorKind, cause: &str, help: &str) -> FetchError {
        let message = format!("cannot fetch {}: {cause}", self.repository);
        FetchError::new(kind, Diagnostic::error(message).help(help))
    }
}

/// Removes git's own files, and every link that leads out of `tree` or nowhere. Gives the links
/// that led out.
fn keep_only_own_files(tree: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut folders = vec![tree.to_owned()];
    let mut links = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            let kind = entry.file_type()?;
            match (entry.file_name() == ".git", kind.is_dir()) {
                (true, true) => fs_err::remove_dir_all(path)?,
                (true, false) => fs_err::remove_file(path)?,
                (false, true) => folders.push(path),
                (false, false) => links.extend(kind.is_symlink().then_some(path)),
            }
        }
    }
    let mut escaping = Vec::new();
    for link in links {
        let inside = link.canonicalize().map(|target| target.starts_with(tree));
        if !matches!(inside, Ok(true)) {
            fs_err::remove_file(&link)?;
            escaping.extend(inside.ok().and(link.strip_prefix(tree).ok()).map(Path::to_owned));
        }
    }
    Ok(escaping)
}
