//! Disks that are mounted in caulk's folders, that are full, or that lose their power.

use caulk_e2e::{HostSpec, Site};

const IMAGE: &str = "/var/lib/caulk/images/shop";
const WORK: &str = "/var/lib/caulk/images/shop/work";
const EVERYWHERE: &str = "LABEL sealos.io.type=patch";

fn site() -> Site {
    let site = Site::of(&[HostSpec::debian().mounting(), HostSpec::busybox().mounting()]);
    site[0].sh("for name in mount umount; do ln -sf /bin/busybox /usr/local/bin/$name; done");
    site[1].sh("mkdir -p /srv");
    site
}

#[test]
fn a_mounted_disk_survives_reruns_upgrades_and_removals() {
    let site = site();
    let lines = format!("{EVERYWHERE}\nCOPY data data\nCMD [\"true\"]");
    site.image_with("shop:1", &lines, &[("data/db", "seed")]);
    site.image_with("shop:2", &lines, &[("data/db", "another seed")]);
    site.apply("image: [shop:1]").succeeds();
    for host in site.iter() {
        host.write("/srv/disk/db", "orders");
        host.sh(&format!(
            "for point in {WORK}/data '{WORK}/a b/c' /var/lib/caulk/kept/store/pristine/x \
                 \"$(echo /var/lib/caulk/jobs/*)/x\"; do
                 mkdir -p \"$point\"; mount --bind /srv/disk \"$point\"
             done"
        ));
    }
    site.run("run shop:1").succeeds().says("work/data is a mount point");
    site.run("run shop:2").fails().says("`data` is a mount point").says("unmount it");
    site.run("run shop:1").succeeds();
    site.run("uninstall shop --yes").succeeds().says("work/a b/c is a mount point");
    assert!(site.iter().all(|host| !host.exists(&format!("{WORK}/probe"))));
    site.run("run shop:1").succeeds();
    site.run("reset --yes").succeeds();
    site.iter().for_each(|host| assert_eq!(host.sh("cd /srv/disk; ls; cat db"), "db\norders"));
}

#[test]
fn the_hosts_file_is_whole_or_untouched_on_a_full_disk() {
    let site = site();
    site.image("shop:1", "CMD [\"true\"]");
    // The file fills its last block. On the first host it is a mount point, as in a container.
    let text: String = (100..228).map(|n| format!("10.9.0.{n} machine.site.example\n")).collect();
    site[0].sh(
        "mkdir /srv/small; mount -t tmpfs -o size=16k small /srv/small; touch /srv/small/hosts",
    );
    site[0].sh("mount --bind /srv/small/hosts /etc/hosts");
    site[1].sh("cp -a /etc /srv; mount -t tmpfs -o size=1m small /etc; cp -a /srv/etc/. /etc");
    let ballasts = || site.iter().zip(["/srv/small/ballast", "/etc/ballast"]);
    for (host, ballast) in ballasts() {
        host.write("/etc/hosts", &text);
        host.sh("chown 7:8 /etc/hosts; chmod 664 /etc/hosts");
        host.try_sh(&format!("cat /dev/zero >{ballast}")).fails();
    }
    let spec = "image: [shop:1]\nhostAliases: [{ip: 10.1.1.1, hostnames: [db.example]}]";
    site.apply(spec).fails().says("/etc/hosts could not be written");
    for (host, ballast) in ballasts() {
        assert_eq!(host.read("/etc/hosts"), text);
        host.sh(&format!("rm {ballast}"));
    }

    site.apply(spec).succeeds();
    for host in site.iter() {
        let hosts = host.read("/etc/hosts");
        assert!(hosts.starts_with("10.1.1.1 db.example") && hosts.ends_with(&text), "{hosts}");
        assert_eq!(host.sh("stat -c '%u %g %a' /etc/hosts"), "7 8 664\n");
    }
    site.run("reset --yes").succeeds();
    site.iter().for_each(|host| assert_eq!(host.read("/etc/hosts"), text));
}

#[test]
fn what_scp_replaces_is_whole_or_untouched_on_a_full_disk() {
    let site = site();
    site.image("shop:1", "CMD [\"true\"]");
    site.apply("image: [shop:1]").succeeds();
    let new = "new\n".repeat(20_000);
    site.caulk.write("from/conf", &new);
    for host in site.iter() {
        host.sh("cd /srv; mkdir small; mount -t tmpfs -o size=256k small small
                 echo old >small/conf; chown 7:8 small/conf; chmod 640 small/conf
                 ln -s small/conf link; touch mounted");
    }
    let copies = ["conf /srv/small", "conf /srv/link", ". /srv/small", "conf /srv/mounted"];
    for copy in copies {
        for host in site.iter() {
            host.sh("cd /srv; echo old >small/conf; mount --bind small/conf mounted");
            host.try_sh("cat /dev/zero >/srv/small/ballast").fails();
        }
        site.run(&format!("scp from/{copy}")).fails().says("No space left");
        for host in site.iter() {
            assert_eq!(
                host.sh("cd /srv/small; rm ballast; ls -A; cat conf"),
                "conf\nold\n",
                "{copy}"
            );
        }
        site.run(&format!("scp from/{copy}")).succeeds();
        for host in site.iter() {
            let found =
                host.sh("cd /srv; umount mounted; test -L link; stat -c '%u %g %a' small/*");
            assert_eq!(found, "7 8 640\n", "{copy}");
            assert!(host.read("/srv/small/conf") == new, "{copy}");
        }
    }
}

/// `sync` is wrapped, to note that it was called.
#[test]
fn no_line_starts_before_the_disk_has_its_files() {
    let site = Site::start(1);
    let wrapper =
        format!("#!/bin/sh\n/bin/sync \"$@\" && sleep 1 && ls {WORK} >>/srv/synced 2>&1 || :");
    site[0].write("/usr/local/bin/sync", wrapper);
    site[0].sh("chmod +x /usr/local/bin/sync");
    site.image("shop:1", "CMD [\"grep -x probe /srv/synced\"]");
    site.apply("image: [shop:1]").succeeds();
}

/// The host is left as a power cut leaves it: a link names another boot, and the files are empty.
#[test]
fn a_resumed_run_does_not_run_an_emptied_script() {
    let site = Site::start(1);
    let script = [("install.sh", "test -e /srv/go && echo installed >>/srv/out")];
    let command = "CMD [\"echo first >>/srv/out\", \"sh install.sh\"]";
    site.image_with("shop:1", &format!("COPY install.sh install.sh\n{command}"), &script);
    site.apply("image: [shop:1]").fails();
    site[0].sh(&format!(
        "touch /srv/go; cd {IMAGE}; ln -s 'an earlier boot' unflushed.1; truncate -s 0 work/* pristine/*"
    ));
    site.run("apply").succeeds();
    assert_eq!(site[0].read("/srv/out"), "first\ninstalled\n");
    site.run("plan --check").succeeds();
}

#[test]
fn a_copy_that_runs_out_of_inodes_is_finished_by_the_next_run() {
    let site = site();
    let names: Vec<_> = (0..12).map(|n| format!("files/{}/{n}.tmpl", n % 3)).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), "{{ .V }}")).collect();
    let lines = format!("{EVERYWHERE}\nCOPY files etc\nCMD [\"cat etc/*/? etc/*/?? >/srv/out\"]");
    site.image_with("shop:1", &lines, &files);
    site.clusterfile("image: [shop:1]\nenv: [V=x]");
    let images = "/var/lib/caulk/images";
    let limit = |count: usize| format!("mount -o remount,nr_inodes={count} {images}");
    site.iter().for_each(|host| {
        _ = host.sh(&format!("mkdir -p {images}; mount -t tmpfs -o nr_inodes=2 few {images}"))
    });

    // Each run gets a little further, so that every part of the copy is cut off once.
    let mut counts = (2..200).step_by(6);
    let last = counts.find_map(|count| {
        site.iter().for_each(|host| _ = host.sh(&limit(count)));
        let run = site.run("apply -f Clusterfile");
        if run.code == Some(0) {
            Some(run)
        } else {
            _ = run.says("No space left").never_says("set aside");
            None
        }
    });
    last.expect("a run with inodes enough").never_says("set aside");
    site.iter().for_each(|host| assert_eq!(host.read("/srv/out"), "x".repeat(12)));
}
