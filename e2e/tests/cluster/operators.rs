//! Two operators, or one with a new laptop.

use std::process::Command;

use caulk_e2e::{Caulk, HostSpec, Outcome, PASSWORD, Running, Site, repo_file, wait_until};

const PATCH: &str = "LABEL sealos.io.type=patch";
const THREE_LINES: &str = r#"CMD ["./probe one", "./probe two", "./probe three"]"#;
const ADOPT: &str = "adopt --masters <host1> -i <key>";

/// The first operator, with the worker in its second line and the master through with all three.
fn busy(site: &Site) -> Running {
    site.image("tuning:1", &format!("{PATCH}\n{THREE_LINES}"));
    site[1].hold("two");
    site.spawn("run tuning:1 <hosts>").wait_until("the second line runs", || {
        site[1].is_holding("two") && site[0].try_sh("grep -q three /srv/calls").code == Some(0)
    })
}

fn fall_silent(site: &Site) {
    site.iter().for_each(|host| _ = host.sh("touch -d '-5 min' /var/lib/caulk/lease/renewed"));
}

#[test]
fn a_new_laptop_adopts_the_record_and_the_images_and_adds_a_host() {
    let site = Site::of(&[HostSpec::busybox(), HostSpec::debian(), HostSpec::debian()]);
    site[0].sh("mkdir /srv");
    let files = [("etc/site.tmpl", "{{ .SITE }}"), ("old", "replaced by a later layer")];
    site.image_with("base:1", &format!("{PATCH}\nCOPY etc etc\nCOPY old probe"), &files);
    site.image("tuning:1", &format!("{PATCH}\nCMD [\"./probe $(SITE)\"]"));
    site.caulk.build("base:2", "FROM base:1\nCOPY new old\nCMD [\"true\"]", &[("new", "2")]);
    site.image("shop:1", "");
    let hosts = "-i <key> --masters <host1>,<host2> --cluster edge";
    site.run(&format!("run base:2 tuning:1 shop:1 -e SITE=north {hosts}")).succeeds();
    site.ran();

    // The second master has never had the files of shop, which ran on the first.
    for master in ["<host1>", "<host2>"] {
        let laptop = Caulk::new();
        laptop.run(&site.fill(&format!("adopt --masters {master} -i <key>"))).succeeds();
        for look in ["status -o json", "history -o json", "images --digests"] {
            let [own, adopted] = [&site.caulk, &laptop].map(|it| it.run(look).succeeds().stdout);
            let is_known = |line: &str| own.split_whitespace().any(|it| it == line);
            assert!(adopted.split_whitespace().all(is_known), "{own}\n{adopted}");
        }
        laptop.run("plan --check --cluster edge").succeeds();
    }

    site[0].stop();
    let laptop = Caulk::new();
    laptop.run(&site.fill("adopt --masters <host1>,<host2> -i <key>")).succeeds();
    laptop.run("inspect shop:1").succeeds();
    laptop.run(&site.fill("add --nodes <host3> --cluster edge")).succeeds();
    assert_eq!(site[2].ran(), "north");
    assert_eq!(site[2].read("/var/lib/caulk/images/base/work/etc/site"), "north");
}

/// `kept-v1.tar.gz` is a master's `/var/lib/caulk`, with its address as `MASTER`. It never changes.
#[test]
fn what_the_first_release_left_on_a_master_is_adopted() {
    let site = Site::start(1);
    let golden = std::fs::read(repo_file("e2e/tests/cluster/kept-v1.tar.gz")).unwrap();
    site[0].write("/tmp/kept.tar.gz", golden);
    site[0].sh(&site.fill(
        "tar -xzf /tmp/kept.tar.gz -C /var/lib; sed -i 's/MASTER/<host1>/' /var/lib/caulk/kept/record.json",
    ));

    site.run(ADOPT).succeeds().never_says("warning");
    site.run("plan --check").succeeds();
    site.run("logs 1").succeeds().prints("installed for north");
    site[0].sh("echo south >/var/lib/caulk/images/base/work/etc/site");
    site.run("apply").succeeds().says("etc/site");
    site.run("run base:1").succeeds().prints("installed for north").never_says("received");
}

#[test]
fn the_masters_keep_no_login_and_a_reset_leaves_nothing() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.run(&format!("run app:1 --masters <host1> -u ops -p {PASSWORD} -i <key>")).succeeds();
    site[0].sh("grep -q ops /var/lib/caulk/kept/record.json");
    let key = site.hosts.key().display().to_string();
    site[0].try_sh(&format!("grep -rF -e '{PASSWORD}' -e {key} /var/lib/caulk")).exits(1);

    site.run("reset --yes").succeeds();
    assert_eq!(site[0].sh("find /var/lib/caulk ! -type d"), "");
}

#[test]
fn a_stale_laptop_changes_nothing_until_it_has_adopted() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.run("run tuning:1 --masters <host1> -i <key>").succeeds();
    let other = Caulk::new();
    other.run(&site.fill(ADOPT)).succeeds();
    site.run("apply").succeeds().says("Nothing to do");
    other.run(&site.fill("add --nodes <host2>")).succeeds();
    let (kept, _) = (site[0].read("/var/lib/caulk/kept/record.json"), site.ran());

    for command in ["run tuning:1", "apply", "plan", "uninstall tuning --yes", "reset --force"] {
        site.run(command).fails().says("stale").says("caulk adopt");
    }
    assert_eq!(site[0].read("/var/lib/caulk/kept/record.json"), kept);

    site.run("adopt").succeeds().says("Adopted");
    site.run("adopt").succeeds().says("is current");
    site.run("run tuning:1").succeeds();
    assert_eq!(site.ran(), ["tuning:1", "tuning:1"]);
    other.run("apply").fails().says("stale");
}

#[test]
fn a_worker_tells_of_a_run_that_the_masters_missed() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.run("run tuning:1 <hosts>").succeeds();
    let other = Caulk::new();
    other.run(&site.fill(ADOPT)).succeeds();
    site[0].stop();
    other.run("run tuning:1 -e V=2 --max-failures 1").fails();
    site[0].start();
    site.ran();

    site.run("run tuning:1").fails().says(&site[1].address()).says("--take-over");
    assert_eq!(site.ran(), ["", ""]);
    site.run("run tuning:1 --take-over").succeeds();
    site.run("apply").succeeds().says("Nothing to do");
    other.run("adopt").succeeds().says("replaced.json");
}

#[test]
fn a_laptop_that_wakes_after_losing_the_lease_does_no_harm() {
    let site = Site::start(2);
    let sleeper = busy(&site);
    sleeper.signal("STOP");
    let other = Caulk::new();
    other.run(&site.fill(ADOPT)).fails().says("is changing the cluster").says("@");

    fall_silent(&site);
    let taking = other.spawn(&site.fill(ADOPT));
    let taking = taking.wait_until("it has the lease", || {
        site[1].try_sh("test -L /var/lib/caulk/lease/2").code == Some(0)
    });
    let taking = taking.wait_until("it waits for the line", || {
        site[1].try_sh("pgrep -fx 'sleep 0.2'").code == Some(0)
    });
    site[1].release("two");
    taking
        .finish()
        .succeeds()
        .says("taking over from")
        .says("waiting for an earlier run's line `./probe two`");

    sleeper.signal("CONT");
    sleeper.finish().fails().says("taken the cluster over");
    assert_eq!(site.ran(), ["one; two; three", "one; two"]);

    // The sleeper never lived to give the masters its image.
    other.run("apply").fails().says("caulk load");
    site.run(&format!("save tuning:1 -o {}/it.tar", other.home().display())).succeeds();
    other.run("load -i it.tar").succeeds();
    other.run("apply").succeeds();
    assert_eq!(site.ran(), ["", "three"]);
    site.run("apply").fails().says("stale");
}

/// A second operator with the images, who has adopted while the host at `away` was down.
fn adopt_without(site: &Site, away: usize, image: &str) -> Caulk {
    let other = Caulk::new();
    site.run(&format!("save {image} -o {}/it.tar", other.home().display())).succeeds();
    other.run("load -i it.tar").succeeds();
    fall_silent(site);
    site[away].stop();
    other.run(&site.fill("adopt --masters <host1>,<host2> -i <key>")).succeeds();
    other
}

#[test]
fn a_host_that_was_away_during_the_adoption_repeats_no_line() {
    let site = Site::start(2);
    busy(&site).kill();
    site[1].release("two");
    wait_until("the line has ended", || !site[1].is_holding("two"));
    site[1].sh("until [ -L /var/lib/caulk/jobs/*/1-3-2.*/status ]; do sleep 0.1; done");
    let other = adopt_without(&site, 1, "tuning:1");
    site[1].start();

    other.run("apply").succeeds();
    assert_eq!(site.ran(), ["one; two; three", "one; two; three"]);
}

#[test]
fn a_step_that_an_absent_master_may_have_begun_needs_a_yes() {
    let site = Site::start(2);
    site.image("app:1", THREE_LINES);
    site[0].hold("two");
    let running = site.spawn("run app:1 --masters <host1>,<host2> -i <key>");
    running.wait_until("the second line runs", || site[0].is_holding("two")).kill();
    let other = adopt_without(&site, 0, "app:1");

    other.run("apply").fails().says("starts over").says("has not answered").says("--yes");
    site[0].release("two");
    site[0].start();
    other.run("apply").succeeds();
    assert_eq!(site.ran(), ["one; two; two; three", ""]);
}

#[test]
fn the_masters_copy_costs_traffic_in_proportion_to_the_apps() {
    let site = Site::start(1);
    let cost = |count: usize| {
        let app =
            |n| format!("APP a{n} local://c.tmpl\nAPPENV a{n} N={n}\nAPPCMDS a{n} [\"true\"]\n");
        let kubefile = format!("FROM scratch\n{}", (0..count).map(app).collect::<String>());
        site.caulk.build("app:1", &kubefile, &[("c.tmpl", "{{ .N }}")]);
        let before = site[0].bytes_received();
        site.run(&format!("run app:1 -e CA={} <hosts>", "c".repeat(20_000))).succeeds();
        let after = site[0].bytes_received();
        site.run("reset --yes").succeeds();
        after - before
    };
    let (few, many) = (cost(5), cost(20));
    assert!(many < 5 * few, "{few} bytes for 5 apps, and {many} for 20");
}

#[test]
fn the_lease_is_renewed_while_a_long_line_runs_elsewhere() {
    let site = Site::start(2);
    let running = busy(&site);
    // The master's last request comes as its task ends.
    let running = running.wait_until("the master is idle", || {
        site.run("status -o json").stdout.contains("succeeded")
    });
    fall_silent(&site);
    let running = running.wait_until("the lease is renewed", || {
        !site[0].sh("find /var/lib/caulk/lease/renewed -mmin -1").is_empty()
    });
    Caulk::new().run(&site.fill(ADOPT)).fails().says("is changing the cluster");
    site[1].release("two");
    running.finish().succeeds();
}

#[test]
fn a_copy_of_a_laptop_is_another_operator_and_may_take_over() {
    let site = Site::start(2);
    let first = busy(&site);
    let copy = Caulk::new();
    Outcome::of(Command::new("cp").arg("-a").arg(site.caulk.state()).arg(copy.state())).succeeds();
    copy.run("apply").fails().says("is changing the cluster");

    let second = copy.spawn("apply --take-over");
    first.finish().fails().says("taken the cluster over").says("Still running `./probe two`");
    wait_until("the line still runs", || site[1].is_holding("two"));
    site[1].release("two");
    second.finish().succeeds();
    assert_eq!(site.ran(), ["one; two; three", "one; two; three"]);
}
