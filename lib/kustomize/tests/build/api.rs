//! Options and file systems.

use std::fs;
use std::os::unix::fs::symlink;

use caulk_kustomize::{Disk, Kustomizer, LoadRestrictions, Memory, Options, Order, Output};

use crate::TOP;

const OBJECTS: &str = "{apiVersion: v1, kind: Service, metadata: {name: b}}\n---\n\
                       {apiVersion: v1, kind: Namespace, metadata: {name: a}}\n";

fn site() -> Memory {
    Memory::from_iter([(TOP, "{resources: [r.yaml], namespace: one}"), ("top/r.yaml", OBJECTS)])
}

fn kinds(output: &Output) -> Vec<&str> {
    output.objects.iter().map(|object| object.kind()).collect()
}

#[test]
fn options_choose_the_order_and_the_label() {
    let usual = Kustomizer::default().build(&site(), "top").unwrap();
    assert_eq!(kinds(&usual), ["Namespace", "Service"]);
    assert!(usual.objects[0].is_cluster_scoped() && !usual.objects[1].is_cluster_scoped());
    assert!(!usual.to_yaml().contains("annotations") && !usual.to_yaml().contains("managed-by"));

    let options = Options { order: Order::Input, managed_by_label: true, ..Options::default() };
    let other = Kustomizer::new(options).build(&site(), "top").unwrap();
    assert_eq!(kinds(&other), ["Service", "Namespace"]);
    assert_eq!(
        other.to_yaml().matches("app.kubernetes.io/managed-by: kustomize-v5.8.1").count(),
        2
    );
}

#[test]
fn one_kustomizer_serves_many_threads_and_keeps_no_schema() {
    let schema =
        "paths: {/things: {get: {x-kubernetes-group-version-kind: {version: v1, kind: Thing}}}}";
    let files = Memory::from_iter([
        ("base/kustomization.yaml", "resources: [r.yaml]"),
        ("base/r.yaml", "{apiVersion: v1, kind: Thing, metadata: {name: a}}"),
        ("plain/kustomization.yaml", "{resources: [../base], namespace: one}"),
        ("own/kustomization.yaml", "{resources: [../base], namespace: one, openapi: {path: s}}"),
        ("own/s", schema),
    ]);
    let kustomizer = Kustomizer::default();
    std::thread::scope(|scope| {
        for (root, namespace) in [("own", None), ("plain", Some("one"))].repeat(4) {
            let kustomizer = &kustomizer;
            let files = &files;
            scope.spawn(move || {
                assert_eq!(
                    kustomizer.build(files, root).unwrap().objects[0].namespace(),
                    namespace
                );
            });
        }
    });
}

#[test]
fn a_link_out_of_the_root_is_followed_only_without_restrictions() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().join("top");
    fs::create_dir(&top).unwrap();
    fs::write(folder.path().join("outside.yaml"), OBJECTS).unwrap();
    fs::write(top.join("kustomization.yaml"), "resources: [link.yaml]").unwrap();
    symlink("../outside.yaml", top.join("link.yaml")).unwrap();

    let error = Kustomizer::default().build(&Disk, &top).unwrap_err();
    assert!(error.message.contains("link.yaml is not in or below"), "{error}");
    let options = Options { load_restrictions: LoadRestrictions::None, ..Options::default() };
    assert_eq!(Kustomizer::new(options).build(&Disk, &top).unwrap().objects.len(), 2);
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved(OBJECTS).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut files = site();
    files.insert(TOP, saved("resources:\n- r.yaml\nnamespace: one"));
    files.insert("top/r.yaml", utf16);
    let build = |files| Kustomizer::default().build(files, "top").unwrap().to_yaml();
    assert_eq!(build(&files), build(&site()));
}
