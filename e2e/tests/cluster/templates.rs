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
