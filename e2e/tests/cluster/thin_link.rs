//! What crosses the link to plain hosts.

use caulk_e2e::{Host, HostSpec, Site, noise};

const MEGABYTE: u64 = 1_000_000;

/// Builds `big:1` around one file, of which gzip leaves a third. Gives what sha256sum says of it.
fn compressible_image(site: &Site, megabytes: u64) -> String {
    let content: Vec<u8> = noise(megabytes * MEGABYTE).iter().map(|it| b'a' + it % 4).collect();
    site.image_of_bytes("big:1", &content)
}

fn digest_on(host: &Host) -> String {
    host.sh("sha256sum </var/lib/caulk/images/big/work/data")
}

#[test]
fn files_are_compressed_for_each_host_that_can_unpack_them() {
    let site = Site::of(&[HostSpec::debian(), HostSpec::busybox(), HostSpec::debian()]);
    site[2].sh(
        r#"while program=$(command -v gzip || command -v zstd); do rm "$program"; hash -r; done"#,
    );
    let digest = compressible_image(&site, 12);
    site.run("run big:1 <hosts>").succeeds();

    let received: Vec<_> = site.iter().map(|host| host.bytes_received() / MEGABYTE).collect();
    assert!(received[0] < 6 && received[1] < 6 && received[2] >= 12, "{received:?}");
    assert!(site.iter().all(|host| digest_on(host) == digest));
}

#[test]
fn what_cannot_be_compressed_needs_no_unpacking() {
    let site = Site::start(1);
    site[0].write("/usr/local/bin/zstd", "#!/bin/sh\necho unpacked >&2; exit 1");
    site[0].sh("chmod +x /usr/local/bin/zstd");
    let digest = site.image_of_bytes("big:1", &noise(3 * MEGABYTE));
    site.run("run big:1 <hosts>").succeeds();
    assert_eq!(digest_on(&site[0]), digest);

    compressible_image(&site, 3);
    site.run("run big:1").fails().says("unpacked");
}

#[test]
fn a_compressed_transfer_resumes_in_the_middle_of_a_file() {
    let site = Site::of(&[HostSpec::debian(), HostSpec::busybox()]);
    // It stands in for a link that dies after 4 MB, and lets the next transfer through.
    let cut = "#!/bin/sh\nrm \"$0\"\nhead -c 4000000 | /bin/gzip \"$@\"";
    for host in site.iter() {
        host.write("/usr/local/bin/gzip", cut);
        host.sh("chmod +x /usr/local/bin/gzip; ! command -v zstd");
    }
    let digest = compressible_image(&site, 18);
    site.run("run big:1 <hosts>").fails();

    let before: Vec<_> = site.iter().map(Host::bytes_received).collect();
    site.run("run big:1").succeeds();
    for (host, before) in site.iter().zip(before) {
        let received = host.bytes_received() - before;
        assert!(received < 3 * MEGABYTE, "{received} bytes went to {host}");
        assert_eq!(digest_on(host), digest);
    }
}
