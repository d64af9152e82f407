//! Git repositories on this machine.

use std::fs;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, WebServer, reply};

use crate::pair::config_map;

/// Its folder `app` makes one ConfigMap, named after the branch or tag: `v1`, `main` or `work`.
pub(crate) struct Repository(Caulk);

impl Repository {
    pub(crate) fn new() -> Self {
        let repository = Self(Caulk::new());
        repository.git("init --initial-branch main");
        repository.0.write("app/kustomization.yaml", "resources: [../base]\nnamePrefix: app-\n");
        repository.0.write("base/kustomization.yaml", "resources: [map.yaml]\n");
        repository.commit("base/map.yaml", &config_map("v1"));
        repository.git("tag --annotate --message release v1");
        repository.git("checkout -b topic/work");
        repository.commit("base/map.yaml", &config_map("work"));
        repository.git("checkout main");
        repository.commit("base/map.yaml", &config_map("main"));
        repository
    }

    pub(crate) fn folder(&self) -> std::path::PathBuf {
        self.0.home()
    }

    pub(crate) fn url(&self) -> String {
        format!("file://{}", self.folder().display())
    }

    pub(crate) fn commit(&self, name: &str, text: &str) {
        self.0.write(name, text);
        self.git("add --all");
        self.git("commit --message change");
        self.git("update-server-info");
    }

    #[track_caller]
    pub(crate) fn git(&self, words: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.folder()).env_clear().env("PATH", "/usr/bin:/bin");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.args(["-c", "protocol.file.allow=always"]).args(words.split(' '));
        Outcome::of(&mut git).succeeds().stdout.trim().to_owned()
    }

    /// Serves it as plain files at `/team/app.git`, to the user `me` with the password `hush`.
    pub(crate) fn serve(&self) -> WebServer {
        let folder = self.folder().join(".git");
        WebServer::start(move |request| {
            let path =
                request.target.split('?').next().and_then(|it| it.strip_prefix("/team/app.git/"));
            match path.and_then(|path| fs::read(folder.join(path)).ok()) {
                _ if request.header("authorization") != Some("Basic bWU6aHVzaA==") => {
                    reply(401, &["WWW-Authenticate: Basic realm=\"git\""], "")
                }
                Some(content) => reply(200, &[], content),
                None => reply(404, &[], ""),
            }
        })
    }
}
