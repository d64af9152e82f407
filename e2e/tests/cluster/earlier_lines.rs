//! A line of an earlier run may still be running, or may have run on a master that is now away.

use caulk_e2e::{Caulk, HostSpec, Running, Site, wait_until};

/// A host on which `./probe wrong` goes on running, although its caulk is gone.
fn with_a_line_left_running() -> Site {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["./probe $(V) && echo $(V) >/srv/conf"]"#);
    site[0].hold("wrong");
    let running = site.spawn("run app:1 -e V=wrong <hosts>");
    running.wait_until("the line runs", || site[0].is_holding("wrong")).kill();
    site
}

fn until_it_waits(site: &Site, running: Running) -> Running {
    // Of all that caulk sends, only the wait keeps a shell asleep beside the job's runner.
    running.wait_until("caulk waits", || {
        site[0].try_sh("test -L /var/lib/caulk/lease/2 && pgrep -fx 'sleep 0.2'").code == Some(0)
    })
}

#[test]
fn a_corrected_run_waits_for_the_old_line_and_has_the_last_word() {
    let site = with_a_line_left_running();
    let running = until_it_waits(&site, site.spawn("run app:1 -e V=right"));
    assert_eq!(site[0].ran(), "wrong");
    site[0].release("wrong");
    running.finish().succeeds().says("waiting for an earlier run's line").says("--stop-running");
    assert_eq!(site[0].read("/srv/conf"), "right\n");
}

#[test]
fn a_removal_waits_for_the_old_line() {
    for command in ["uninstall app --yes", "reset --yes"] {
        let site = with_a_line_left_running();
        let running = until_it_waits(&site, site.spawn(command));
        assert!(site[0].exists("/var/lib/caulk/images/app/work/probe"), "{command}");
        site[0].release("wrong");
        running.finish().succeeds();
        assert!(!site[0].exists("/var/lib/caulk/images/app/work/probe"), "{command}");
    }
}

#[test]
fn the_old_line_is_stopped_on_request() {
    let site = with_a_line_left_running();
    site.run("run app:1 -e V=right --stop-running").succeeds().says("stopping an earlier run's");
    assert!(!site[0].is_holding("wrong"));
    assert_eq!(site[0].read("/srv/conf"), "right\n");
}

#[test]
fn a_line_on_this_machine_is_waited_for_too() {
    let caulk = Caulk::new();
    let line = "cd; touch began; [ $(V) = right ] || sleep 9999; echo $(V) >conf";
    caulk.build("app:1", &format!("FROM scratch\nCOPY a a\nCMD [\"{line}\"]"), &[("a", "")]);
    let running = caulk.spawn("run app:1 -e V=wrong");
    running.wait_until("the line runs", || caulk.home().join("began").exists()).kill();

    caulk.run("run app:1 -e V=right --stop-running").succeeds().says("stopping an earlier run's");
    assert_eq!(std::fs::read_to_string(caulk.home().join("conf")).unwrap(), "right\n");
}

#[test]
fn starting_over_on_another_master_needs_a_yes() {
    let site = Site::start(2);
    site.image("app:1", r#"CMD ["./probe migrate", "./probe start"]"#);
    site[0].fail("start");
    site.run("run app:1 --masters <host1>,<host2> -i <key>").fails();
    site[0].stop();

    let announcement =
        site.fill("starts over on <host2>, and repeats a line that has run on <host1>");
    site.run("plan").succeeds().prints(&announcement);
    site.run("apply").fails().says(&announcement).says("nothing was changed");
    assert_eq!(site[1].ran(), "");
    site.run("apply --yes").succeeds();
    assert_eq!(site[1].ran(), "migrate; start");
}

#[test]
fn a_line_keeps_its_status_on_a_disk_with_no_inode_left() {
    let site = Site::of(&[HostSpec::debian().small_disk()]);
    site.image("app:1", r#"CMD ["./probe one"]"#);
    site[0].hold("one");
    let running = site.spawn("run app:1 <hosts>");
    running.wait_until("the line runs", || site[0].is_holding("one")).kill();
    site[0].use_up_inodes();
    site[0].release("one");
    wait_until("the job has ended", || site[0].try_sh("pgrep -f '[.]/runner'").code == Some(1));
    site[0].make_room();

    site.run("apply").succeeds();
    assert_eq!(site[0].ran(), "one");
}
