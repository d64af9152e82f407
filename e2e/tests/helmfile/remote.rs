//! State files, bases and values from git and from the web.

use std::fs;
use std::process::Command;

use caulk_e2e::{Outcome, WebServer, reply};

use crate::desk::Desk;

/// Commits the folder `origin` on the branch `main`, and gives its address.
fn repository(desk: &Desk) -> String {
    let folder = desk.home().join("origin.git");
    for words in ["init -b main", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"]
    {
        Outcome::of(Command::new("git").current_dir(&folder).args(words.split(' '))).succeeds();
    }
    format!("git::file://{}", folder.display())
}

#[test]
fn git_serves_bases_values_and_sub_helmfiles_and_then_the_cache_does() {
    let desk = Desk::default();
    desk.write("origin.git/base.yaml", "commonLabels: {from: base}\n");
    desk.write("origin.git/env.yaml", "name: remote\n");
    desk.write(
        "origin.git/apps/sub.yaml",
        "releases: [{name: sub, chart: x/a, values: [v.yaml]}]\n",
    );
    desk.write("origin.git/apps/v.yaml", "beside: true\n");
    let git = repository(&desk);
    desk.write(
        "helmfile.yaml.gotmpl",
        format!(
            "environments: {{default: {{values: ['{git}@env.yaml?ref=main']}}}}\n---\n\
             bases: ['{git}@base.yaml?ref=main']\nhelmfiles: ['{git}@apps/sub.yaml?ref=main']\n\
             releases: [{{name: {{{{ .Values.name }}}}, chart: x/a}}]\n"
        ),
    );
    let listed = desk.agree("list", 0).prints("from:base,name:remote").prints("name:sub").stdout;

    fs::remove_dir_all(desk.home().join("origin.git")).unwrap();
    assert_eq!(desk.alone("list").succeeds().stdout, listed);
    desk.alone("build --embed-values").succeeds().prints("beside: true");
    desk.agree("HELMFILE_DISABLE_INSECURE_FEATURES=true list", 1).says("remote file");
}

#[test]
fn a_missing_branch_is_a_missing_file_only_if_the_state_says_so() {
    let desk = Desk::default();
    desk.write("origin.git/v.yaml", "a: 1\n");
    let git = repository(&desk);
    let releases = format!(
        "releases: [{{name: a, chart: x/a, missingFileHandler: Warn, values: ['{git}@v.yaml?ref=gone']}}]\n"
    );
    let write = "write-values --output-file-template out/a.yaml";
    desk.write("helmfile.yaml", &releases);
    desk.agree(write, 1).says("gone");
    desk.write(
        "helmfile.yaml",
        releases + "missingFileHandlerConfig: {ignoreMissingGitBranch: true}\n",
    );
    desk.agree(write, 0).says("skipping");
}

#[test]
fn a_file_from_the_web_is_fetched_once_unless_it_asks_otherwise() {
    let desk = Desk::default();
    let server = WebServer::start(|_| reply(200, &[], "a: 1\n"));
    let state = |query: &str| {
        format!("values: ['http://{server}/v.yaml{query}']\nreleases: [{{name: a, chart: x/a}}]\n")
    };
    desk.write("helmfile.yaml", state(""));
    desk.agree("build", 0).prints("a: 1");
    let before = server.requests().len();
    desk.alone("build").succeeds();
    assert_eq!(server.requests().len(), before);
    desk.write("helmfile.yaml", state("?cache=false"));
    desk.alone("build").succeeds();
    assert_eq!(server.requests().len(), before + 1);
}

#[test]
fn cleaning_the_cache_removes_what_was_fetched_and_nothing_else() {
    let desk = Desk::default();
    let server = WebServer::start(|_| reply(200, &[], "a: 1\n"));
    desk.write("helmfile.yaml", format!("values: ['http://me:hush@{server}/v.yaml']\n"));
    let others = ["mine/notes", "mine/v1/files/notes"].map(|name| desk.write(name, "kept"));
    let run = |words: &str| {
        desk.alone(&format!("HELMFILE_CACHE_HOME={}/mine {words}", desk.home().display()))
            .succeeds()
    };
    run("print-env").prints("a: 1");
    let info = run("cache info").prints("/mine\n- http://").prints("/v.yaml\n").stdout;
    assert!(!info.contains("hush"), "{info}");

    run("cache cleanup").prints("/v.yaml\n");
    assert_eq!(run("cache info").stdout.lines().count(), 1);
    assert!(others.iter().all(|file| file.exists()));
    let before = server.requests().len();
    run("print-env").prints("a: 1");
    assert_eq!(server.requests().len(), before + 1);
}
