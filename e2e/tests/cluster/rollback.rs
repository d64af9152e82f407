//! `rollback` returns to an earlier good run, with all that this run had.

use std::fs;

use caulk_e2e::{Caulk, Site};

/// `shop:1` has run with `V=1`, and `shop:2` is in the store.
fn site() -> Site {
    let site = Site::start(1);
    for version in ["1", "2"] {
        site.image(&format!("shop:{version}"), &format!(r#"CMD ["./probe shop{version} $(V)"]"#));
    }
    site.run("run shop:1 -e V=1 <hosts>").succeeds();
    site.ran();
    site
}

#[test]
fn a_failed_update_names_the_way_back_which_shows_its_plan_and_asks() {
    let site = site();
    site.run("rollback --yes").fails().says("no earlier good state");
    site[0].fail("shop2");
    site.run("run shop:2 -e V=2").fails().says("`caulk rollback 1`");
    site.ran();

    site.run("rollback 2 --yes").fails().says("no state of run 2").says("these runs: 1");
    site.run("rollback --dry-run").succeeds().prints("run shop:1");
    site.run("rollback").fails().says("run shop:1").says("needs a yes");
    assert_eq!(site[0].ran(), "");
    site.caulk.run_at_terminal("rollback", "y\n").succeeds();
    assert_eq!(site[0].ran(), "shop1 1");
    site.run("history").succeeds().prints("rollback to run 1");
    site.run("plan --check").succeeds();
}

#[test]
fn a_rollback_that_was_cut_off_is_finished_and_goes_no_further() {
    let site = site();
    site.image("shop:3", r#"CMD ["./probe one", "./probe two"]"#);
    site.run("run shop:3").succeeds();
    site.run("run shop:2").succeeds();
    site.ran();

    site[0].hold("one");
    site.spawn("rollback --yes").wait_until("the line runs", || site[0].is_holding("one")).kill();
    site[0].release("one");
    site.run("rollback --yes").succeeds();
    assert_eq!(site[0].ran(), "one; two");
    site.run("rollback").succeeds().says("Nothing to do");
    site.run("rollback 1 --yes").succeeds();
    assert_eq!(site[0].ran(), "shop1 1");
}

#[test]
fn the_flag_rolls_back_and_still_fails_but_removes_nothing_without_a_yes() {
    let site = site();
    site[0].fail("shop2");
    site.run("run shop:2 --rollback-on-failure").exits(1).says("rolled back to run 1");
    assert_eq!(site[0].ran(), "shop2 1; shop1 1");

    site.image("extra:1", "");
    site[0].fail("extra:1");
    let refused = site.run("run extra:1 --rollback-on-failure").exits(1);
    refused.says("a removal needs a yes").says("`caulk rollback 3` finishes it");
    site.run("rollback 3 --yes").succeeds();
    assert!(!site[0].exists("/var/lib/caulk/images/extra"));

    // The same version has failed, which is no reason to go to another.
    site.ran();
    site[0].fail("shop1");
    site.run("run shop:1 --rollback-on-failure").exits(1).says("nothing is rolled back");
    assert_eq!(site[0].ran(), "shop1 1");
}

#[test]
fn three_states_outlast_their_names_and_reach_a_second_operator() {
    let site = site();
    for text in ["b", "c", "d"] {
        site.image_with("shop:1", "COPY note .\nCMD [\"./probe $(cat note)\"]", &[("note", text)]);
        site.run("run shop:1").succeeds();
    }
    site.run("rmi --all --force").succeeds();
    site.run("prune").succeeds();
    site.run("rollback 1 --yes").fails().says("these runs: 2, 3, 4");
    site.ran();
    site.run("rollback --yes").succeeds();
    assert_eq!(site[0].ran(), "c");

    let other = Caulk::new();
    other.run(&site.fill("adopt --masters <host1> -i <key>")).succeeds().never_says("warning");
    other.run("rollback 2 --yes").succeeds();
    assert_eq!(site[0].ran(), "b");
}

#[test]
fn only_the_named_image_returns_and_the_rootfs_and_hosts_stay() {
    let site = Site::start(2);
    for version in ["1", "2"] {
        site.image(&format!("base:{version}"), "LABEL sealos.io.type=rootfs");
        for name in ["shop", "blog"] {
            let command = format!(r#"CMD ["./probe {name}{version} $(V)"]"#);
            site.image(&format!("{name}:{version}"), &command);
        }
    }
    let first = "image: ['base:1', 'shop:1', 'blog:1']\nenv: [V=a]";
    site.apply(&format!("{first}\nhosts: [{{ips: ['<host1>'], roles: [master]}}]")).succeeds();
    site.apply("image: ['base:2', 'shop:2', 'blog:2']\nenv: [V=b]").succeeds();
    site.ran();

    site.run("rollback --only base --yes").fails().says("leaves the rootfs");
    site.run("rollback --only shpo --yes").fails().says("shop");
    site.run("rollback --only shop --yes").succeeds();
    assert_eq!(site.ran(), ["shop1 a", ""]);
    site.run("apply -f Clusterfile").succeeds();
    assert_eq!(site.ran(), ["shop2 b", ""]);

    site.run("rollback 1 --yes").succeeds().says("the rootfs is left as it is");
    assert_eq!(site.ran(), ["shop1 a; blog1 a", ""]);
    site.run("config").succeeds().prints("base:2").prints(&site[1].address());
}

#[test]
fn secrets_files_and_template_times_return_and_no_secret_is_shown_or_copied() {
    let site = Site::start(1);
    let files = [("made.tmpl", "{{ now.UnixNano }}"), ("settings", "")];
    let lines = "COPY made.tmpl .\nCOPY settings .\nCMD [\"cat made settings >/srv/got; echo $T >>/srv/got\"]";
    let update = |version: &str| {
        site.image_with(&format!("shop:{version}"), &format!("ENV V={version}\n{lines}"), &files);
        site.caulk.write("token", format!("hush-{version}"));
        let configs = format!("configs: [{{path: settings, data: size-{version}}}]");
        site.apply(&format!("image: ['shop:{version}']\nenv: [T=ref+file://token]\n{configs}"))
            .succeeds();
        site[0].read("/srv/got")
    };
    let first = update("1");
    assert!(first.ends_with("size-1hush-1\n") && update("2") != first, "{first}");

    let other = Caulk::new();
    other.run(&site.fill("adopt --masters <host1> -i <key>")).succeeds();
    other.run("rollback --yes").fails().says("lacks the secret `spec.env.T`");

    site.run("rollback --yes").succeeds().never_says("hush");
    assert_eq!(site[0].read("/srv/got"), first);
    site.run("history 3").succeeds().never_says("hush");
    let record = fs::read_to_string(site.caulk.state().join("clusters/default/record.json"));
    assert!(!record.unwrap().contains("hush"));
    site[0].try_sh("grep -r hush /var/lib/caulk/kept").exits(1);
}

#[test]
fn a_record_with_no_stored_state_gains_one_before_its_first_change() {
    let site = site();
    let path = site.caulk.state().join("clusters/default/record.json");
    let mut record: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    record["content"].as_object_mut().unwrap().remove("goodStates").unwrap();
    record["version"] = 1.into();
    fs::write(&path, record.to_string()).unwrap();

    site.run("run shop:2 -e V=2").succeeds();
    site.run("rollback --yes").succeeds();
    assert_eq!(site[0].ran(), "shop2 2; shop1 1");
}
