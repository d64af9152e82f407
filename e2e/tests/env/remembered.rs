//! What `-e`, `--once`, `--unset` and `--image-env` leave in the record.

use caulk_e2e::Site;
use serde_json::json;

/// The value of `V` in each call on the first host since the last look.
#[track_caller]
fn values_of_v(site: &Site) -> Vec<String> {
    site[0].take_calls().iter().map(|call| call.var("V").unwrap_or("unset").to_owned()).collect()
}

#[test]
fn a_value_stays_with_its_image_and_reaches_a_host_added_later() {
    let site = Site::start(2);
    site.image("app:1", "ENV V=1");
    site.image("other:1", "");
    site.image("tuning:1", "LABEL sealos.io.type=patch\nENV V=1");

    site.run("run app:1 -e V=2 -e FLAVOUR=plain -i <key> --masters <host1>").succeeds();
    site.run("run app:1").succeeds().says("FLAVOUR");
    site.run("run other:1").succeeds().never_says("FLAVOUR");
    site.run("run tuning:1 -e V=3").succeeds();
    assert_eq!(values_of_v(&site), ["2", "2", "unset", "3"]);

    site.run("add --nodes <host2>").succeeds();
    let call = site[1].take_call();
    assert_eq!(call.arguments, ["tuning:1"]);
    assert_eq!((call.var("V"), call.var("FLAVOUR")), (Some("3"), None));
    assert_eq!(site[0].ran(), "");
}

#[test]
fn once_is_not_remembered_and_unset_forgets() {
    let site = Site::start(1);
    site.image("app:1", "ENV V=image");

    site.run("run app:1 -e V=given <hosts>").succeeds();
    site.run("run app:1 --once V=once").succeeds();
    assert_eq!(site.recorded_spec()["image"][0]["env"], json!(["V=given"]));
    for words in ["run app:1", "run app:1 -e V=", "run app:1", "run app:1 --unset V", "run app:1"] {
        site.run(words).succeeds();
    }
    assert_eq!(values_of_v(&site), ["given", "once", "given", "", "", "image", "image"]);
}

#[test]
fn e_goes_to_each_image_and_image_env_to_one() {
    let site = Site::start(1);
    site.image("a:1", "");
    site.image("b:1", "");

    site.run("run a:1 b:1 -e V=both <hosts>").succeeds();
    site.run("run a:1 b:1 --image-env b:1 V=own").succeeds();
    site.run("run b:1 a:1").succeeds();
    let seen = |call: &caulk_e2e::Call| format!("{} {}", call.arguments[0], call.env["V"]);
    let mut calls: Vec<_> = site[0].take_calls().iter().map(seen).collect();
    calls[4..].sort();
    assert_eq!(calls, ["a:1 both", "b:1 both", "a:1 both", "b:1 own", "a:1 both", "b:1 own"]);

    let stray = site.run("run a:1 --image-env stranger:1 V=lost").says("stranger");
    assert_ne!(stray.code, Some(0), "{stray}");
    assert_eq!(site[0].ran(), "");
}

#[test]
fn an_upgrade_keeps_what_the_user_gave_and_takes_the_new_defaults() {
    let site = Site::start(1);
    site.image("app:1", "ENV V=1 DEFAULT=old DROPPED=old");
    site.image("app:2", "ENV V=2 DEFAULT=new");
    site.run("run app:1 -e V=mine <hosts>").succeeds();
    site[0].take_call();

    site.run("run app:2").succeeds();
    let call = site[0].take_call();
    assert_eq!(call.arguments, ["app:2"]);
    assert_eq!(
        ["V", "DEFAULT", "DROPPED"].map(|key| call.var(key)),
        [Some("mine"), Some("new"), None]
    );
    assert_eq!(site.recorded_spec()["image"].as_array().unwrap().len(), 1);
}

#[test]
fn every_spelling_of_a_name_is_one_entry() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.image("mirror.example/app:2", "");

    site.run("run app:1 -e V=kept <hosts>").succeeds();
    for name in ["localhost/app:1", "docker.io/library/app:1", "mirror.example/app:2"] {
        site.run_with("run", &[name]).succeeds();
    }
    assert_eq!(values_of_v(&site), ["kept"; 4]);
    assert_eq!(site.recorded_spec()["image"].as_array().unwrap().len(), 1);
}

#[test]
fn an_id_lets_one_image_be_installed_twice() {
    let site = Site::start(1);
    site.image("db:1", "");
    let with_second = |value| {
        format!(
            "
            image:
              - {{name: 'db:1', id: orders, env: [V=first]}}
              - {{name: 'db:1', id: users, env: [V={value}]}}"
        )
    };

    site.apply(&with_second("second")).succeeds();
    let calls = site[0].take_calls();
    assert_eq!(calls.iter().map(|call| &call.env["V"]).collect::<Vec<_>>(), ["first", "second"]);
    assert_ne!(calls[0].folder, calls[1].folder);

    site.apply(&with_second("changed")).succeeds();
    assert_eq!(values_of_v(&site), ["changed"]);
}
