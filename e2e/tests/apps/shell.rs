//! The fields of `launch.shell`, and the env that an app gets.

use crate::local::Local;

const SCRIPTS: [(&str, &str); 2] =
    [("b.sh", "echo b >>~/log"), ("it's a.sh", "echo a $A $B $C $D $E >>~/log")];

#[test]
fn scripts_run_in_the_order_of_the_kubefile_or_of_file_paths() {
    let local = Local::with_image("APP web \"local://it's a.sh\" local://b.sh", &SCRIPTS);
    local.apply("").succeeds();
    assert_eq!(local.take_log(), "a b");

    let spec = "apps: [{appName: web, launch: {shell: {filePaths: [b.sh, it's a.sh, b.sh]}}}]";
    local.apply(spec).succeeds();
    assert_eq!(local.take_log(), "b a b");
}

#[test]
fn each_layer_of_env_beats_the_one_below() {
    let lines = "ENV A=image B=image\nAPP web local://*a.sh\nAPPENV web B=appenv C=appenv";
    let local = Local::with_image(lines, &SCRIPTS);
    let spec = "
        env: [C=spec, D=spec]
        apps: [{appName: web, env: [D=app, E=app], launch: {shell: {envs: [E=shell]}}}]";
    local.apply(spec).succeeds();
    assert_eq!(local.take_log(), "a image appenv spec app shell");
}
