//! Bases in git repositories, and files at URLs.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use caulk_e2e::{Outcome, WebServer, reply};

use crate::pair::{Pair, config_map, tree};
use crate::repository::Repository;

fn using(resource: &str) -> Pair {
    Pair::with(&[("kustomization.yaml", &format!("resources: ['{resource}']\nnameSuffix: -x\n"))])
}

#[test]
fn every_kind_of_reference_gives_what_kustomize_gives() {
    let repository = Repository::new();
    let (url, first) = (repository.url(), repository.git("rev-parse v1^{commit}"));
    let cases = [
        ("//app".to_owned(), "app-main"),
        ("//app?ref=v1".to_owned(), "app-v1"),
        ("//base?version=topic/work&timeout=60".to_owned(), "work"),
        (format!("//app?ref={first}"), "app-v1"),
    ];
    for (rest, name) in cases {
        using(&format!("{url}{rest}")).agree("build").prints(&format!("name: {name}-x"));
    }
    Pair::with(&[]).agree(&format!("build git::{url}//app?ref=v1")).prints("name: app-v1");
    for wrong in ["//app?ref=none", "//none", "//../app", "-none//app"] {
        using(&format!("{url}{wrong}")).agree("build").fails().says("kustomization.yaml:1");
    }
    // kustomize cannot fetch a shortened commit.
    using(&format!("{url}//app?ref={}", &first[..8])).caulk("build").prints("name: app-v1-x");
}

#[test]
fn origins_name_the_repository_or_the_url() {
    let repository = Repository::new();
    repository.commit("kustomization.yaml", "resources: [base]");
    let server = WebServer::start(|_| reply(200, &[], config_map("a")));
    let cases = [
        (format!("{}//app?ref=v1", repository.url()), "ref: v1"),
        (repository.url(), "path: notCloned/base/map.yaml"),
        (format!("http://{server}/team/app/main/map.yaml"), "path: main/map.yaml"),
        (format!("http://{server}/map.yaml"), "path: http:/"),
    ];
    for (resource, origin) in cases {
        let text = format!("resources: ['{resource}']\nbuildMetadata: [originAnnotations]");
        Pair::with(&[("kustomization.yaml", &text)]).agree("build").prints(origin);
    }
}

#[test]
fn submodules_come_along_unless_they_are_declined() {
    let (inner, outer) = (Repository::new(), Repository::new());
    outer.git(&format!("submodule add {} vendor", inner.url()));
    outer.commit("app/kustomization.yaml", "resources: [../vendor/base]");
    using(&format!("{}//app", outer.url())).agree("build").prints("name: main-x");
    using(&format!("{}//app?submodules=false", outer.url())).agree("build").fails();
}

#[test]
fn a_branch_is_followed_and_its_copy_serves_when_the_origin_has_gone() {
    let repository = Repository::new();
    let pair = using(&format!("{}//app?ref=main", repository.url()));
    pair.caulk("build").prints("name: app-main-x");
    repository.commit("base/map.yaml", &config_map("later"));
    pair.caulk("build").prints("name: app-later-x").never_says("warning");
    drop(repository);
    pair.caulk("build").succeeds().prints("name: app-later-x").says("using the cached copy");
}

#[test]
fn a_copied_cache_serves_offline_with_no_git() {
    let repository = Repository::new();
    let address = "https://git.invalid/team/app.git//app?ref=v1";
    let (connected, site) = (using(address), using(address));
    site.caulk("build").fails().says("not in the cache, and caulk is offline");
    // git itself takes the address to this machine, so nothing is dialled.
    let alias =
        format!("[url \"{}\"]\ninsteadOf = https://git.invalid/team/app.git\n", repository.url());
    connected.write(".gitconfig", &alias);
    Outcome::of(connected.command("build").env("CAULK_OFFLINE", "0")).succeeds();

    fs::remove_dir_all(site.ours.state()).expect("the site's empty cache");
    fs::rename(connected.ours.state(), site.ours.state()).expect("a moved cache");
    let built = Outcome::of(site.command("build").env("PATH", "/none"));
    built.prints("name: app-v1-x").never_says("warning");
}

#[test]
fn a_password_reaches_the_server_and_no_command_line_message_or_file() {
    let repository = Repository::new();
    let server = repository.serve();
    let pair = using(&format!("http://me:hush@{server}/team/app.git//app?ref=v1"));
    pair.write("bin/git", "#!/bin/sh\necho \"$*\" >>~/calls\nexec /usr/bin/git \"$@\"\n");
    pair.caulk("build").succeeds().prints("name: app-v1-x");
    assert!(pair.read("calls").contains("fetch") && !pair.read("calls").contains("hush"));
    let cached = tree(&pair.ours.state());
    assert!(cached.len() > 2 && !format!("{cached:?}").contains("hush"), "{cached:?}");
    for wrong in ["//app?ref=none", "//none?ref=v1"] {
        let pair = using(&format!("http://me:hush@{server}/team/app.git{wrong}"));
        pair.caulk("build").fails().never_says("hush");
    }
}

#[test]
fn a_repository_reaches_nothing_outside_itself() {
    let (repository, outside) =
        (Repository::new(), Pair::with(&[("map.yaml", &config_map("private"))]));
    symlink(outside.ours.home().join("map.yaml"), repository.folder().join("base/link.yaml"))
        .expect("a link");
    repository.commit("base/kustomization.yaml", "resources: [link.yaml]");
    let pair = using(&format!("{}//app", repository.url()));
    pair.agree("build --load-restrictor LoadRestrictionsNone").fails().says("links outside");

    let pair = using(&format!("{}//app?ref=--upload-pack=true", repository.url()));
    pair.caulk("build").fails().says("no branch, tag or commit");
}

#[test]
fn files_at_urls_are_read_and_kept() {
    let status = Arc::new(AtomicU16::new(200));
    let answered = Arc::clone(&status);
    let server = WebServer::start(move |request| {
        let body = match request.target.as_str() {
            "/map.yaml" => config_map("a"),
            "/patch.yaml" => config_map("a").replace("red", "blue"),
            _ => "KEY=value\n".to_owned(),
        };
        reply(answered.load(Ordering::Relaxed), &["Retry-After: 0"], body)
    });
    let text = "resources: [URL/map.yaml]\npatches: [{path: URL/patch.yaml}]
configMapGenerator: [{name: b, envs: [URL/b.env], files: [URL/c.txt]}]";
    let pair =
        Pair::with(&[("kustomization.yaml", &text.replace("URL", &format!("http://{server}")))]);
    let built = pair.agree("build").prints("colour: blue").prints("c.txt");

    status.store(503, Ordering::Relaxed);
    pair.caulk("build").prints(&built.stdout).says("using the cached copy");
    status.store(404, Ordering::Relaxed);
    pair.agree("build").fails().says("404");

    status.store(200, Ordering::Relaxed);
    let no_object = using(&format!("http://me:hush@{server}/b.env"));
    no_object.caulk("build").fails().says("b.env").never_says("hush");
}
