//! The flags of `build`, and going by the name `kustomize`.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::process::Command;

use caulk_e2e::{Outcome, caulk_binary};

use crate::pair::{DEPLOYMENT, Pair, config_map};

fn site() -> Pair {
    Pair::with(&[
        ("app/kustomization.yaml", "resources: [web.yaml, ../map.yaml]"),
        ("app/web.yaml", DEPLOYMENT),
        ("map.yaml", &config_map("a")),
    ])
}

#[test]
fn the_flags_of_build_do_what_they_do_in_kustomize() {
    let pair = site();
    pair.agree("build app").fails();
    for flags in [
        "",
        " --reorder none",
        " --reorder=legacy --enable-helm=false",
        " --enable-managedby-label",
    ] {
        pair.agree(&format!("build app --load-restrictor=LoadRestrictionsNone{flags}"))
            .prints("web:1");
    }
    for wrong in ["build app other", "build app --reorder x", "build app --load-restrictor none"] {
        pair.agree(wrong).exits(2);
    }
    pair.agree("version").prints("v5.8.1");
    // kustomize lists them in any order.
    let (ours, theirs) = pair.both("edit alpha-list-builtin-plugin");
    assert_eq!(BTreeSet::from_iter(ours.stdout.lines()), theirs.stdout.lines().collect());
    pair.caulk("cfg tree app").fails().says("`cfg`");
    pair.caulk("fn run app").fails().says("`fn`");
}

#[test]
fn flags_may_come_before_the_command() {
    let pair = site();
    pair.agree("--load-restrictor=LoadRestrictionsNone build app").prints("web:1");
    pair.agree("-o build --load-restrictor LoadRestrictionsNone build app").succeeds();
    assert!(pair.read("build").contains("web:1"));
    pair.both("--resources map.yaml create");
    pair.both("edit --from-literal a=1 add --from-literal b=2 configmap c");
    pair.agree("--enable-helm=true build").prints("a: \"1\"").prints("b: \"2\"");
    pair.agree("--reorder none biuld build").exits(2).says("biuld");
}

#[test]
fn output_goes_to_a_file_or_to_a_file_for_each_object() {
    let pair = site();
    let role =
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'A:b'}}";
    let elsewhere = "{apiVersion: v1, kind: Service, metadata: {name: b, namespace: other}}";
    for (folder, more) in [("one", role.to_owned()), ("two", format!("{role}\n---\n{elsewhere}"))] {
        pair.write("app/kustomization.yaml", "resources: [web.yaml, more.yaml]");
        pair.write("app/more.yaml", &more);
        pair.write(&format!("{folder}/all"), "an older and longer text\n".repeat(99).as_str());
        pair.agree(&format!("build app -o {folder}")).succeeds();
        pair.agree(&format!("build app --output {folder}/all")).succeeds();
        let [ours, theirs] = pair.trees(folder);
        assert_eq!(ours, theirs);
    }
    pair.write("app/more.yaml", &config_map("../../out"));
    pair.caulk("build app -o one").fails().says("is no file name");
}

#[test]
fn linked_as_kustomize_it_is_kustomize() {
    let pair = site();
    let link = pair.ours.home().join("kustomize");
    symlink(caulk_binary(), &link).expect("a link");
    let run =
        |words: &[&str]| Outcome::of(Command::new(&link).args(words).current_dir(pair.ours.home()));
    run(&["create", "--resources", "map.yaml"]).succeeds();
    run(&["edit", "set", "nameprefix", "p-"]).succeeds();
    run(&["build"]).succeeds().prints("name: p-a");
    run(&["build", "--help"]).succeeds().prints("Usage: kustomize build");
    run(&["apply"]).exits(2);
}
