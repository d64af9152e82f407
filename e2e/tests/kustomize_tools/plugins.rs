//! Exec plugins and KRM functions.

use crate::pair::{Pair, config_map};

const ALL_ON: &str = "build --enable-alpha-plugins --enable-exec";
const HOME: &str = ".config/kustomize/plugin/tools.test/v1";

fn function(how: &str) -> String {
    format!(
        "apiVersion: tools.test/v1\nkind: Paint\nmetadata:\n  name: paint\n  annotations:
    config.kubernetes.io/function: |\n      {how}\nshade: green\n"
    )
}

fn with(field: &str, settings: &str, program: (&str, &str)) -> Pair {
    let kustomization = format!("resources: [a.yaml]\nnamePrefix: p-\n{field}: [plugin.yaml]");
    Pair::with(&[
        ("kustomization.yaml", &kustomization),
        ("a.yaml", &config_map("a")),
        ("plugin.yaml", settings),
        (program.0, &format!("#!/bin/sh\ntouch ran\n{}\n", program.1)),
    ])
}

#[test]
fn an_installed_plugin_gets_its_settings_arguments_and_objects() {
    let settings = "{apiVersion: tools.test/v1, kind: Paint, metadata: {name: paint}, shade: green,
        argsOneLiner: 'one \"two three\"', argsFromFile: arguments}";
    let script = r#"shade=$(sed -n 's/^shade: //p' "$1"); shift
[ "$KUSTOMIZE_PLUGIN_CONFIG_ROOT" = "$PWD" ] && [ -n "$KUSTOMIZE_PLUGIN_CONFIG_STRING" ] || exit 1
sed "s/colour: red/colour: $shade $# $2 $3/""#;
    let pair = with("transformers", settings, (&format!("{HOME}/paint/Paint"), script));
    pair.write("arguments", "four five\n");
    pair.agree("build").fails().says("--enable-alpha-plugins");
    assert!(!pair.ours.home().join("ran").exists());
    pair.agree("build --enable-alpha-plugins").prints("colour: green 3 two three four five");

    pair.write("plugin.yaml", "{apiVersion: tools.test/v1, kind: Other, metadata: {name: other}}");
    pair.agree(ALL_ON).fails().says("not installed");
    pair.write(&format!("{HOME}/other/Other.so"), "");
    pair.agree(ALL_ON).fails().says("Go plugin");
}

#[test]
fn a_generator_may_ask_for_a_hash_or_a_merge() {
    let script = "cat <<END
{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kustomize.config.k8s.io/needs-hash: 'true'}}}
---
{apiVersion: v1, kind: ConfigMap, data: {size: big},
 metadata: {name: a, annotations: {kustomize.config.k8s.io/behavior: merge}}}
END";
    let settings = "{apiVersion: tools.test/v1, kind: Make, metadata: {name: make}}";
    let pair = with("generators", settings, (&format!("{HOME}/make/Make"), script));
    pair.agree(ALL_ON).prints("name: p-s-").prints("colour: red").prints("size: big");
}

#[test]
fn a_function_runs_only_when_it_is_enabled() {
    let settings = function("exec: {path: ./paint.sh, args: [light], envs: [SHADE=blue]}");
    let script = r#"echo painting >&2; sed "s/colour: red/colour: $1 $SHADE/""#;
    let pair = with("transformers", &settings, ("paint.sh", script));
    pair.agree("build --enable-exec").fails();
    pair.agree("build --enable-alpha-plugins").prints("colour: red").says("--enable-exec");
    assert!(!pair.ours.home().join("ran").exists());
    pair.agree(ALL_ON).prints("colour: light blue").says("painting").never_says("config.k");
}

#[test]
fn functions_generate_and_validate() {
    let made = "{apiVersion: v1, kind: Service, metadata: {name: made}}";
    let failing = "echo '{kind: ResourceList, results: [{message: too red}]}'; exit 1";
    let cases = [
        ("generators", format!("sed 's/^items:/&\\n- {made}/'"), Ok("name: p-made")),
        ("generators", format!("echo '{made}'"), Ok("name: p-made")),
        (
            "transformers",
            "sed 's/^    name: p-a/    name: renamed/'".to_owned(),
            Ok("name: renamed"),
        ),
        ("validators", "sed s/red/blue/".to_owned(), Err("plugin.yaml")),
        ("validators", failing.to_owned(), Err("too red")),
    ];
    for (field, script, expected) in cases {
        let built =
            with(field, &function("exec: {path: ./run.sh}"), ("run.sh", &script)).agree(ALL_ON);
        match expected {
            Ok(text) => built.prints(text),
            Err(text) => built.fails().says(text),
        };
    }
    // kustomize takes its own annotations for a change, and so fails even this one.
    let pair = with("validators", &function("exec: {path: ./run.sh}"), ("run.sh", "cat"));
    pair.caulk(ALL_ON).succeeds().prints("name: p-a");
}

#[test]
fn an_object_that_a_function_renames_goes_last() {
    let script = ("run.sh", "sed 's/^    name: p-a/    name: renamed/'");
    let pair = with("transformers", &function("exec: {path: ./run.sh}"), script);
    pair.write("a.yaml", &[config_map("a"), config_map("b")].join("---\n"));
    let built = pair.agree(&format!("{ALL_ON} --reorder none"));
    assert!(built.stdout.ends_with("name: renamed\n"), "{built}");
}

#[test]
fn a_container_gets_only_the_rights_that_it_is_given() {
    // It stands in for docker, since no registry can be reached.
    let docker = r#"echo "$*" >~/call
for word; do case $word in --env-file=*) cat "${word#*=}" >~/variables ;; esac; done
sed s/red/green/"#;
    let container = |more: &str| function(&format!("container: {{image: 'paint:1', {more}}}"));
    let mounts = "envs: [PIN=hush], mounts: [{type: bind, src: a.yaml, dst: /a}]";
    let pair = with("transformers", &container(mounts), ("bin/docker", docker));
    pair.agree("build --enable-alpha-plugins -e MORE=1").prints("colour: green");
    let call = pair.read("call");
    for word in ["--network=none", "--user=nobody", "a.yaml,target=/a,readonly", "-- paint:1"] {
        assert!(call.contains(word) && !call.contains("hush"), "{word} in {call}");
    }
    assert!(pair.read("variables").ends_with("PIN=hush\nMORE=1\n"));

    pair.write("plugin.yaml", &container("network: true"));
    pair.agree("build --enable-alpha-plugins").fails().says("--network");
    pair.agree("build --enable-alpha-plugins --network").succeeds();
    assert!(pair.read("call").contains("--network=host"));
    pair.write("plugin.yaml", &container("mounts: [{type: bind, src: ../x, dst: /a}]"));
    pair.agree("build --enable-alpha-plugins").fails().says("outside");
}
