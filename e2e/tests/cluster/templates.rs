//! Templates that ask for the time or for random values, with a second operator and a later host.

use caulk_e2e::{Caulk, Site};

const HEAD: &str = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}\nspec:";

#[test]
fn a_second_operator_plans_to_nothing_and_a_later_host_gets_its_own_time() {
    let site = Site::start(2);
    let lines = "LABEL sealos.io.type=patch\nCOPY etc etc\nCMD [\"./probe $(A)\"]";
    site.image_with("tuning:1", lines, &[("etc/made.tmpl", "{{ now.UnixNano }}")]);
    let laptop = Caulk::new();
    let spec = "{image: [tuning:1], ssh: {pk: <key>}, hosts: [{ips: ['<host1>'], roles: [master]}],
                 env: ['A={{ randAlphaNum 20 }}-{{ now.UnixNano }}']}";
    site.caulk.write("site.gotmpl", site.fill(&format!("{HEAD} {spec}")));
    laptop.write("copy.gotmpl", site.fill(&format!("{HEAD} {spec}")));
    site.run("apply -f site.gotmpl").succeeds();
    let value = site[0].ran();

    laptop.run("adopt -f copy.gotmpl").succeeds();
    laptop.run("plan --check -f copy.gotmpl").succeeds();
    laptop.run(&site.fill("add --nodes <host2>")).succeeds();
    assert_eq!((site[0].ran(), site[1].ran()), (String::new(), value));
    let made = |host: usize| site[host].read("/var/lib/caulk/images/tuning/work/etc/made");
    assert!(made(1) > made(0));

    site.run("adopt").succeeds();
    site.run("plan --check -f site.gotmpl").succeeds();
}

#[test]
fn the_plan_of_a_new_cluster_is_the_same_twice_and_no_run_gets_its_values() {
    let made = || {
        let caulk = Caulk::new();
        let files = [("etc/made.tmpl", "{{ now.Nanosecond }}-{{ randAlpha 20 }}")];
        caulk.build(
            "app:1",
            "FROM scratch\nCOPY etc etc\nCMD [\"echo $(A); cat etc/made\"]",
            &files,
        );
        let spec = "{image: [app:1], env: ['A={{ now.Nanosecond }}-{{ randAlpha 20 }}']}";
        caulk.write("site.gotmpl", format!("{HEAD} {spec}"));
        let plan = || caulk.run("plan -v -f site.gotmpl").succeeds().stdout;
        assert_eq!(plan(), plan());
        caulk.run("apply -f site.gotmpl").succeeds().stdout
    };
    let (first, second) = (made(), made());
    let random = |text: &str| text.split('-').skip(1).map(|it| it[..20].to_owned()).collect();
    let [first, second]: [Vec<String>; 2] = [random(&first), random(&second)];
    assert!(
        first.len() == 2 && first.iter().all(|it| !second.contains(it)),
        "{first:?} {second:?}"
    );
}
