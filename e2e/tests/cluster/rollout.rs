//! Batches, the failure budget, stopping, and steps done by hand.

use caulk_e2e::{Site, wait_until};

const PATCH: &str = "LABEL sealos.io.type=patch";

fn two_patches(hosts: usize) -> Site {
    let site = Site::start(hosts);
    site.image("a:1", PATCH);
    site.image("b:1", PATCH);
    site.clusterfile("image: [a:1, b:1]");
    site
}

#[test]
fn a_failure_spares_the_hosts_that_have_not_begun() {
    let site = two_patches(3);
    site[1].fail("a:1");
    let (failed, spared) =
        (site.fill("Failed in `run a:1`: <host2>"), site.fill("`run a:1`: <host3>"));

    site.run("apply --batch 1").fails().says(&failed).says(&spared);
    assert_eq!(site.ran(), ["a:1", "a:1", ""]);
    site.run("apply --parallel 1").fails().says(&spared);
    assert_eq!(site.ran(), ["", "a:1", ""]);
    site.run("apply").fails();
    assert_eq!(site.ran(), ["", "a:1", "a:1"]);
}

#[test]
fn a_batch_ends_before_the_next_begins() {
    let site = two_patches(3);
    site[0].hold("a:1");
    let running = site.spawn("apply --batch 67%").wait_until("the first batch runs", || {
        site[0].is_holding("a:1") && site[1].exists("/srv/calls")
    });
    assert_eq!(site.ran(), ["a:1", "a:1", ""]);
    site[0].release("a:1");
    running.finish().succeeds().says(&site.fill("Succeeded: <host1>, <host2>, <host3>"));
}

#[test]
fn hosts_within_the_budget_are_left_behind_and_caught_up_later() {
    let site = two_patches(3);
    site[1].fail("a:1");
    site[2].stop();
    site.run("apply").fails();
    assert_eq!(site[0].ran(), "");
    site.run("apply --max-failures 1").fails();
    assert_eq!(site[0].ran(), "a:1");

    site.run("apply --max-failures 2").fails().says(&site.fill("Succeeded: <host1>"));
    site[2].start();
    assert_eq!(site.ran(), ["b:1", "a:1; a:1", ""]);
    site[1].release("a:1");
    site.run("apply").succeeds();
    assert_eq!(site.ran(), ["", "a:1; b:1", "a:1; b:1"]);
}

#[test]
fn the_budget_does_not_cover_the_master_that_a_later_step_needs() {
    let site = two_patches(2);
    site.image("app:1", "");
    site.clusterfile("image: [a:1, b:1, app:1]");
    site[0].fail("a:1");
    site.run("apply --max-failures 100%").fails();
    assert_eq!(site.ran(), ["a:1", "a:1"]);
}

#[test]
fn an_interrupt_says_what_still_runs_and_begins_nothing_more() {
    let site = two_patches(2);
    site[1].hold("a:1");
    let running = site.spawn("apply").wait_until("the line runs", || site[1].is_holding("a:1"));
    running.signal("INT");
    running.finish().fails().says("Still running `./probe a:1`").says(&site[1].address());
    assert_eq!(site.run("history 1 -o json").succeeds().json()["state"], "interrupted");

    wait_until("the line still runs", || site[1].is_holding("a:1"));
    site[1].release("a:1");
    site.run("apply").succeeds();
    assert_eq!(site.ran(), ["a:1; b:1", "a:1; b:1"]);
}

#[test]
fn a_run_waits_for_a_host_that_restarts_but_not_for_ever() {
    let site = two_patches(1);
    let caught = |words| {
        site[0].hold("a:1");
        let running = site.spawn(words).wait_until("the line runs", || site[0].is_holding("a:1"));
        site[0].stop();
        site[0].release("a:1");
        running
    };
    caught("apply --reconnect-for 1s").finish().fails().says("not seen to its end");
    site[0].start();
    let running = caught("apply");
    site[0].start();
    running.finish().succeeds().says("connecting again").says("unknown");
    assert_eq!(site[0].ran(), "a:1; a:1; a:1; b:1");
}

#[test]
fn a_step_done_by_hand_is_recorded_only_where_it_was_begun() {
    let site = two_patches(2);
    site[0].fail("a:1");
    site.run("apply --batch 1").fails();
    site.ran();

    site.run("apply --mark-done c").fails().says("`run a:1`");
    site.run("plan -v --mark-done a").succeeds().prints("doneByHand");
    site.run("apply --mark-done a").succeeds();
    assert_eq!(site.ran(), ["b:1", "a:1; b:1"]);
    site.run("history 2").succeeds().prints("done by hand");
    site.run("plan --check").succeeds();
}
