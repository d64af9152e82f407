//! A run that failed or was killed carries on where it stopped.

use caulk_e2e::{Running, Site};

const THREE_LINES: &str = r#"CMD ["./probe one", "./probe two", "./probe three"]"#;

/// A caulk that is in the middle of the second line.
fn run_to_second_line(site: &Site) -> Running {
    site.image("app:1", THREE_LINES);
    site[0].hold("two");
    let running = site.spawn("run app:1 <hosts>");
    running.wait_until("the second line runs", || site[0].is_holding("two"))
}

#[test]
fn the_same_run_resumes_at_the_failed_line_and_then_starts_afresh() {
    let site = Site::start(1);
    site.image("app:1", THREE_LINES);
    site[0].fail("two");

    for expected in ["one; two", "two"] {
        site.run("run app:1 -e V=1 <hosts>").fails().says("two broke");
        assert_eq!(site[0].ran(), expected);
    }
    site[0].release("two");
    for expected in ["two; three", "one; two; three"] {
        site.run("run app:1").succeeds();
        assert_eq!(site[0].ran(), expected);
    }
}

#[test]
fn a_run_with_another_env_is_not_the_same_run() {
    let site = Site::start(1);
    site.image("app:1", THREE_LINES);
    site[0].fail("two");
    site.run("run app:1 -e V=1 <hosts>").fails();
    site[0].release("two");

    site.run("run app:1 -e V=2").succeeds();
    assert_eq!(site[0].ran(), "one; two; one; two; three");
}

#[test]
fn a_resumed_line_finds_the_files_that_earlier_lines_wrote() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["echo made >note", "./probe read $(cat note)"]"#);
    site[0].fail("read");
    site.run("run app:1 <hosts>").fails();
    site[0].release("read");

    site.run("run app:1").succeeds();
    assert_eq!(site[0].ran(), "read made; read made");
}

#[test]
fn apply_resumes_on_the_failed_host_and_goes_on_to_later_images() {
    let site = Site::start(2);
    site.image("first:1", "");
    site.image("tuning:1", &format!("LABEL sealos.io.type=patch\n{THREE_LINES}"));
    site.image("last:1", "");
    site[1].fail("three");

    site.apply("image: [first:1, tuning:1, last:1]").fails().says(&site[1].address());
    assert_eq!(site.ran(), ["first:1; one; two; three", "one; two; three"]);
    site.run("plan -f Clusterfile --check").exits(3);

    site[1].release("three");
    site.run("apply -f Clusterfile").succeeds();
    assert_eq!(site.ran(), ["last:1", "three"]);
}

#[test]
fn a_line_that_ended_after_caulk_was_killed_does_not_run_again() {
    let site = Site::start(1);
    run_to_second_line(&site).kill();
    site[0].release("two");
    caulk_e2e::wait_until("the line ends", || {
        site[0].try_sh("pgrep -f '[p]robe two'").code == Some(1)
    });

    site.run("run app:1").succeeds();
    assert_eq!(site[0].ran(), "one; two; three");
}

#[test]
fn a_line_that_outlives_caulk_is_joined_and_not_started_again() {
    let site = Site::start(1);
    run_to_second_line(&site).kill();
    let logins = || site[0].read("/var/log/sshd.log").matches("Accepted").count();
    let before = logins();

    let resumed = site.spawn("run app:1").wait_until("caulk is back", || logins() > before);
    caulk_e2e::wait_until("the line still runs", || site[0].is_holding("two"));
    site[0].release("two");

    resumed.finish().succeeds();
    assert_eq!(site[0].ran(), "one; two; three");
}

#[test]
fn a_line_whose_outcome_is_unknown_is_reported_and_runs_again() {
    let site = Site::start(1);
    run_to_second_line(&site).kill();
    site[0].stop();
    site[0].release("two");
    site[0].start();

    site.run("run app:1").succeeds().says("unknown");
    assert_eq!(site[0].ran(), "one; two; two; three");
}

#[test]
fn an_apply_that_is_cut_off_at_every_step_runs_each_line_once() {
    let site = Site::start(1);
    let images = ["first:1", "second:1", "third:1"];
    for image in images {
        // The line lasts long enough for a fault to strike while it runs.
        site.image(image, &format!(r#"CMD ["./probe {image}; sleep 1"]"#));
    }
    site.clusterfile(&format!("image: [{}]", images.join(", ")));

    let cut = site.cut_off_at_every_step("apply -f Clusterfile");
    for image in images {
        assert!(cut.steps.iter().any(|title| title.contains(image)), "{:?}", cut.steps);
    }
    let exits: Vec<_> = cut.runs.iter().map(|run| run.code).collect();
    assert!(exits.contains(&None) && exits.contains(&Some(1)), "{exits:?}");
    assert_eq!(site[0].ran(), images.join("; "));
    site.run("plan --check -f Clusterfile").succeeds();
}

#[test]
fn a_second_caulk_leaves_a_busy_cluster_alone() {
    let site = Site::start(1);
    let first = run_to_second_line(&site);
    site.image("other:1", "");

    site.run("run other:1").fails().says("default");
    site.run("status").succeeds().prints("app");

    site[0].release("two");
    first.finish().succeeds();
    assert_eq!(site[0].ran(), "one; two; three");
}
