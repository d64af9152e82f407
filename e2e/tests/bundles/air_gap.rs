//! A signed bundle is all that reaches an operator's machine with no route out.

use caulk_e2e::{Hosts, PASSWORD, WebServer, reply, user};

use crate::desk::{Desk, position};

#[test]
fn a_signed_bundle_alone_installs_on_ssh_hosts_and_a_flipped_byte_is_refused() {
    let hosts = Hosts::start(3);
    let [operator, master, node] = &hosts[..] else { unreachable!() };
    let desk = Desk::new();
    let values = WebServer::start(|_| reply(200, &[], "replicas: 7\n"));
    desk.build(
        "base:1",
        "FROM scratch\nLABEL sealos.io.type=rootfs\nCOPY motd .\nCMD [\"cp motd /etc/carried\"]",
        &[("motd", "across the gap")],
    );
    desk.build(
        "web:1",
        "FROM scratch\nAPP web local://chart\nLAUNCH web",
        &[("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0")],
    );
    desk.clusterfile(&format!(
        "{{ssh: {{user: nobody, passwd: left-at-home}},
           hosts: [{{ips: ['{master}'], roles: [master]}}, {{ips: ['{node}'], roles: [node]}}],
           image: [base:1, web:1],
           apps: [{{appName: web, launch: {{helm: {{valueFiles: ['http://{values}/web.yaml']}}}}}}]}}"
    ));
    let fingerprint = desk.run("bundle keygen release").succeeds().stdout;
    desk.run("bundle create -o site.tar --sign release.key").succeeds();
    let bundle = desk.read("site.tar");
    let flipped = position(&bundle, "across the gap").unwrap();
    drop(desk);

    operator.write("/media/site.tar", bundle);
    assert_eq!(operator.sh("busybox ip route show 0.0.0.0/0"), "");
    operator.sh(&format!(
        "cd /media; tar -xf site.tar --strip-components=2 -C /usr/local/bin --wildcards 'bin/*'
         cp site.tar bad.tar; printf A | dd of=bad.tar bs=1 seek={flipped} conv=notrunc"
    ));
    // What helm is handed matters here. The apps suite runs the real one.
    master.write(
        "/usr/local/bin/helm",
        "#!/bin/sh\nfor last; do :; done\n[ \"$1\" = upgrade ] && cat \"$last\" >/etc/values\n",
    );
    master.sh("chmod +x /usr/local/bin/helm");
    let apply = |file: &str| {
        let login = format!("-u {} -p '{PASSWORD}'", user::PASSWORD_SUDOER);
        let options = format!("{login} --no-wait --key {fingerprint}");
        operator.try_sh(&format!("caulk apply --bundle /media/{file} {options}"))
    };

    apply("bad.tar").fails().says("damaged or was altered");
    assert_eq!(operator.sh("caulk images -q"), "");
    assert!(!master.exists("/var/lib/caulk"));

    apply("site.tar").succeeds();
    assert_eq!([master, node].map(|host| host.read("/etc/carried")), ["across the gap"; 2]);
    assert_eq!(master.read("/etc/values"), "replicas: 7\n");
    // With a stand-in for helm there is no Kubernetes to look at, so the record alone is checked.
    operator.try_sh("caulk plan --check --offline --bundle /media/site.tar").succeeds();
}
