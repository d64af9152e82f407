//! A `dataRoot` that other people use too.

use caulk_e2e::Site;

const SPEC: &str = "image: [shop:1]\ndataRoot: /srv\nenv: [SITE=north]";
const FILES: &str = "cd /srv; find . ! -type d | sort";

fn site() -> Site {
    let site = Site::start(1);
    let lines = "COPY site.tmpl etc/site.tmpl\nCMD [\"true\"]";
    site.image_with("shop:1", lines, &[("site.tmpl", "{{ .SITE }}")]);
    site
}

#[test]
fn a_folder_that_caulk_needs_and_did_not_make_is_refused() {
    let site = site();
    for path in ["kept/files/a.pdf", "lease/run.sh", "images/shop/work/d.png"] {
        site[0].write(&format!("/srv/{path}"), "theirs");
    }
    let before = site[0].sh("ls -lRA --full-time /srv");
    site.clusterfile(SPEC);
    for command in ["plan", "apply"] {
        let refused = site.run(&format!("{command} -f Clusterfile")).fails();
        refused.says("/srv/kept,").says("/srv/lease,").says("/srv/images/shop,");
    }
    assert_eq!(site[0].sh("ls -lRA --full-time /srv"), before);
}

#[test]
fn other_files_outlast_the_cluster_and_caulks_own_are_private() {
    let site = site();
    let write =
        |paths: &[&str]| paths.iter().for_each(|it| site[0].write(&format!("/srv/{it}"), ""));
    write(&["images/a.png", "jobs/b.txt"]);
    site[0].sh("mkdir -m 777 /srv/kept /srv/images/shop; chmod 777 /srv");
    site.apply(SPEC).succeeds();
    let readable = "su guest -c 'cd /srv; find . -readable 2>/dev/null | sort'";
    assert_eq!(site[0].sh(readable), ".\n./images\n./images/a.png\n./jobs\n./jobs/b.txt\n");

    write(&["images/shop/c.png", "kept/d.pdf", "kept/files/e.pdf", "kept/images/f", "lease/g.pdf"]);
    site.apply(&SPEC.replace("north", "south")).succeeds();
    site.run("reset --yes").succeeds().says("/srv/kept stays");
    let left = "./images/a.png\n./images/shop/c.png\n./jobs/b.txt\n./kept/d.pdf\n\
                ./kept/files/e.pdf\n./kept/images/f\n./lease/g.pdf\n";
    assert_eq!(site[0].sh(FILES), left);
}
