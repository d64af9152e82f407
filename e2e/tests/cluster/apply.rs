//! `apply` does what the file asks and the hosts lack, and no more.

use caulk_e2e::Site;

const PATCH: &str = "LABEL sealos.io.type=patch";

#[test]
fn an_image_runs_again_only_where_its_digest_or_env_changed() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.image("app:1", "");
    let apply = |on_node: &str, of_app: &str| {
        site.apply(&format!(
            "
            hosts:
              - {{ips: [<host1>], roles: [master]}}
              - {{ips: [<host2>], roles: [node], env: [{on_node}]}}
            image: [tuning:1, {{name: 'app:1', env: [{of_app}]}}]"
        ))
        .succeeds();
        site.ran()
    };

    assert_eq!(apply("D=1", "A=1, B=1"), ["tuning:1; app:1", "tuning:1"]);
    assert_eq!(apply("D=1", "B=1, A=1"), ["", ""]);
    assert_eq!(apply("D=1", "A=2, B=1"), ["app:1", ""]);
    assert_eq!(apply("D=2", "A=2, B=1"), ["", "tuning:1"]);
    site.image_with("tuning:1", &format!("{PATCH}\nCOPY extra extra"), &[("extra", "")]);
    assert_eq!(apply("D=2", "A=2, B=1"), ["tuning:1", "tuning:1"]);
    // Going back is a change too, although that env has succeeded before.
    assert_eq!(apply("D=2", "A=1, B=1"), ["app:1", ""]);
}

#[test]
fn a_value_given_once_is_never_a_change() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.clusterfile("image: [app:1]");

    site.run("apply -f Clusterfile --once V=1").succeeds();
    assert_eq!(site[0].take_call().var("V"), Some("1"));
    site.run("apply -f Clusterfile --once V=2").succeeds();
    assert_eq!(site[0].ran(), "");

    site.run("run app:1 --once V=3").succeeds();
    site.run("plan -f Clusterfile --check").succeeds();
    site.run("apply -f Clusterfile").succeeds();
    assert_eq!(site[0].take_call().var("V"), Some("3"));
}

#[test]
fn only_and_skip_select_images_and_leave_the_rest_to_do() {
    let site = Site::start(1);
    for name in ["a:1", "b:1", "c:1"] {
        site.image(name, "");
    }
    site.clusterfile("image: [a:1, b:1, c:1]");

    for (flags, expected) in [("--only b", "b:1"), ("--skip a", "c:1"), ("", "a:1")] {
        site.run(&format!("apply -f Clusterfile {flags}")).succeeds();
        assert_eq!(site[0].ran(), expected, "{flags}");
    }
    let slip = site.run("apply -f Clusterfile --only stranger").says("stranger");
    assert_ne!(slip.code, Some(0), "{slip}");
}

#[test]
fn only_the_hosts_that_a_plan_needs_must_answer() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.image("app:1", "");
    site.apply("image: [tuning:1]").succeeds();
    site.ran();
    site[1].stop();

    site.apply("image: [tuning:1, app:1]").succeeds();
    site.run("run app:1").succeeds();
    assert_eq!(site[0].ran(), "app:1; app:1");

    site.run("run tuning:1").fails().says(&site[1].address());
    assert_eq!(site[0].ran(), "");
}

#[test]
fn hosts_work_at_the_same_time() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.iter().for_each(|host| host.hold("tuning:1"));

    let running = site.spawn("run tuning:1 <hosts>");
    let running =
        running.wait_until("both wait", || site.iter().all(|it| it.is_holding("tuning:1")));
    site.iter().for_each(|host| host.release("tuning:1"));
    running.finish().succeeds();
}

#[test]
fn two_clusters_with_their_own_data_roots_share_a_host_and_nothing_else() {
    let site = Site::start(1);
    site.image("app:1", "");
    for name in ["blue", "green"] {
        site.clusterfile(&format!("dataRoot: /srv/{name}\nimage: [app:1]"));
        site.run(&format!("apply -f Clusterfile --cluster {name}")).succeeds();
        assert!(site[0].take_call().folder.starts_with(&format!("/srv/{name}/")));
    }

    site.run("run app:1 --cluster blue -e V=blue").succeeds();
    assert_eq!(site[0].take_call().var("V"), Some("blue"));
    site.run("run app:1 --cluster green").succeeds();
    assert_eq!(site[0].take_call().var("V"), None);
    assert!(!site[0].exists("/var/lib/caulk"));
}

#[test]
fn run_takes_a_folder_or_an_archive() {
    let site = Site::start(1);
    site.write("site/Kubefile", "FROM scratch\nCOPY page page\nCMD [\"cp page /srv/page\"]");
    site.write("site/page", "hello");
    site.run("run ./site <hosts>").succeeds();
    assert_eq!(site[0].read("/srv/page"), "hello\n");

    site.image("app:1", "");
    for words in ["save -o app.tar app:1", "rmi app:1", "run app.tar"] {
        site.run(words).succeeds();
    }
    assert_eq!(site[0].ran(), "app:1");
}

#[test]
fn a_sealer_file_is_applied_as_it_is() {
    let site = Site::start(2);
    site.image("app:1", "");
    site.write(
        "Clusterfile",
        r#"
        apiVersion: sealer.io/v2
        kind: Cluster
        metadata: {name: default}
        spec:
          image: app:1
          env: [REGION=eu]
          ssh: {pk: <key>, port: "22"}
          hosts:
            - {ips: [<host1>], roles: [node]}
            - {ips: [<host2>], roles: [master]}"#,
    );

    site.run("apply -f Clusterfile").succeeds();
    assert_eq!(site[0].ran(), "");
    assert_eq!(site[1].take_call().var("REGION"), Some("eu"));
}
