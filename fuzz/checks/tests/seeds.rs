//! Every seed passes its target's checks. The parser takes it, unless its name says otherwise.
#![cfg(test)]

use std::fs;

use caulk_fuzz_checks as checks;

fn replay(target: &str, check: fn(&[u8]) -> bool) {
    let mut outcomes = Vec::new();
    for seed in fs::read_dir(format!("seeds/{target}")).unwrap() {
        let seed = seed.unwrap();
        let name = seed.file_name().into_string().unwrap();
        println!("{name}");
        let is_taken = check(&fs::read(seed.path()).unwrap());
        assert_eq!(is_taken, !name.starts_with("refused-"), "{name}");
        outcomes.push(is_taken);
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false), "{target} lacks seeds");
}

#[test]
fn archive() {
    replay("archive", checks::archive);
}

#[test]
fn assignments() {
    replay("assignments", checks::assignments);
}

#[test]
fn clusterfile() {
    replay("clusterfile", checks::clusterfile);
}

#[test]
fn expansion() {
    replay("expansion", checks::expansion);
}

#[test]
fn hcl() {
    replay("hcl", checks::hcl);
}

#[test]
fn http() {
    replay("http", checks::http);
}

#[test]
fn kubeadm() {
    replay("kubeadm", checks::kubeadm);
}

#[test]
fn kubefile() {
    replay("kubefile", checks::kubefile);
}

#[test]
fn kustomize() {
    replay("kustomize", checks::kustomize);
}

#[test]
fn layers() {
    replay("layers", checks::layers);
}

#[test]
fn mask() {
    replay("mask", checks::mask);
}

#[test]
fn names() {
    replay("names", checks::names);
}

#[test]
fn reference() {
    replay("reference", checks::reference);
}

#[test]
fn sops() {
    replay("sops", checks::sops);
}

#[test]
fn template() {
    replay("template", checks::template);
}

#[test]
fn yaml() {
    replay("yaml", checks::yaml);
}
