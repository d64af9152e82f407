//! Writes a case's files, and serves them where the case names them as remote.

use std::fs;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, WebServer, reply};

use crate::judge::Files;

/// In a file, these stand for the address of a repository, and of a server, with all the files.
pub(crate) const GIT: &str = "GIT-ORIGIN";
pub(crate) const WEB: &str = "WEB-ORIGIN";

pub(crate) fn lay_out(files: &Files, desk: &Caulk) {
    let is_named = |origin: &str| files.values().any(|text| text.contains(origin));
    let home = desk.home();
    let repository = format!("file://{}", home.display());
    let serve = || {
        let server = WebServer::start(move |request| {
            let file = fs::read(home.join(&request.target[1..]));
            file.map_or_else(|_| reply(404, &[], ""), |content| reply(200, &[], content))
        });
        format!("http://{server}")
    };
    let server = is_named(WEB).then(serve).unwrap_or_default();
    for (name, text) in files {
        desk.write(name, text.replace(GIT, &repository).replace(WEB, &server));
    }
    let commit = "-c user.name=test -c user.email=test@example.com commit --message all";
    for words in ["init", "add --all", commit].into_iter().filter(|_| is_named(GIT)) {
        let mut git = Command::new("git");
        git.current_dir(desk.home()).env_clear().env("PATH", "/usr/bin:/bin");
        Outcome::of(git.args(words.split(' '))).succeeds();
    }
}
