use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;

use caulk_base::RelPath;
use caulk_e2e::HostSpec;
use caulk_host::{
    Checkout, Compressor, Contents, ErrorKind, Host, HostError, Identity, Job, RenderedFile,
    Synced, Transfer,
};
use caulk_image::{Digest, FileEntry, FileKind};

use crate::jobs::{every_shell, signal_sessions};
use crate::operator::{Operator, ROOT, Seen, exec, job};

fn entry(path: &str, mode: u32, kind: FileKind) -> FileEntry {
    FileEntry { path: path.parse().unwrap(), mode, kind }
}

/// A file that holds nothing but `x`.
fn file(path: &str, mode: u32, size: u64) -> FileEntry {
    entry(path, mode, FileKind::File { size, digest: Digest::of(&size.to_be_bytes()) })
}

fn sync(
    host: &mut Host,
    folder: &str,
    entries: &[FileEntry],
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Synced, HostError> {
    let open = |path: &RelPath| match entries.iter().find(|entry| entry.path == *path) {
        Some(FileEntry { kind: FileKind::File { size, .. }, .. }) => {
            Ok(Box::new(io::repeat(b'x').take(*size)) as Box<dyn Read + Send>)
        }
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    host.sync_tree(folder, entries, Transfer::Replace, &open, progress)
}

fn compress(host: &mut Host) {
    host.observe(ROOT).unwrap();
    host.set_compressor(&Compressor::new(None));
}

#[test]
fn either_tar_keeps_names_modes_and_links() {
    let operator = every_shell();
    // A working copy is compared by content, so these files have their true digests.
    let file = |path: &str, mode, size: u64| {
        let digest = Digest::of(&vec![b'x'; size as usize]);
        entry(path, mode, FileKind::File { size, digest })
    };
    let odd = format!("locked/-{} '\\n\n*é", "long".repeat(40));
    let first = [
        entry("absolute", 0o777, FileKind::Link { target: "/etc//passwd".into() }),
        entry("locked", 0o500, FileKind::Folder),
        file(&odd, 0o4755, 3),
        file("old", 0o644, 0),
        file("open", 0o666, 1),
    ];
    let second = [&first[..3], &[file("open", 0o666, 2)]].concat();
    let identity =
        Identity { cluster_id: "c".into(), cluster_name: "n".into(), host_id: "h".into() };
    for index in 0..3 {
        let mut host = operator.connect(&operator.with_key(index));
        host.claim(ROOT, &identity).unwrap();
        assert_eq!(host.observe(ROOT).unwrap().identity.as_ref(), Some(&identity));
        for (entries, files) in [(&first[..], 3), (&second, 1), (&second, 0)] {
            assert_eq!(sync(&mut host, ROOT, entries, &mut |_, _| ()).unwrap().files, files);
        }
        let rendered =
            RenderedFile { path: "etc/conf".parse().unwrap(), mode: 0o640, bytes: "new".into() };
        let (parts, rendered) = (&[RelPath::root()], &[rendered]);
        let checkout = Checkout { entries: &second, parts, rendered, ..Checkout::default() };
        for _ in 0..2 {
            host.checkout(ROOT, &checkout, &mut |spared| panic!("{spared:?}")).unwrap();
        }

        let line = "readlink absolute; stat -c %a locked; stat -c '%a %u %s %n' etc/* locked/* o*";
        let mut seen = Seen::default();
        seen.run(&mut host, &Job { workdir: format!("{ROOT}/work"), ..job("look", line) }).unwrap();
        let listing =
            format!("/etc//passwd\n500\n640 0 3 etc/conf\n4755 0 3 {odd}\n666 0 2 open\n");
        assert_eq!(seen.stdout, listing);

        let script = operator.caulk.write("tools/sub/run", "#!/bin/sh\necho ran");
        host.upload(&operator.caulk.home().join("tools"), "/tmp").unwrap();
        host.upload(&script, "/usr/local/bin/other").unwrap();
        assert_eq!(exec(&mut host, "/tmp/tools/sub/run; other"), "ran\nran\n");
        host.remove(&[(Contents::Anything, ROOT.into())]).unwrap();
        assert_eq!(exec(&mut host, "ls -A /srv"), "");
    }
}

#[test]
fn files_of_any_length_arrive_under_each_cipher() {
    let ciphers = ["aes128-gcm@openssh.com", "chacha20-poly1305@openssh.com", "aes256-ctr"];
    let only = |cipher| HostSpec::debian().sshd(&format!("Ciphers {cipher}")).sshd("RekeyLimit 1M");
    let operator = Operator::of(&ciphers.map(only));
    let entries: Vec<_> =
        (0..15).map(|power| 3_u64.pow(power)).map(|it| file(&it.to_string(), 0o644, it)).collect();
    for (index, cipher) in ciphers.iter().enumerate() {
        let mut host = operator.connect(&operator.with_key(index));
        let sent = sync(&mut host, "/srv/image", &entries, &mut |_, _| ()).unwrap();
        let back = exec(&mut host, "cat /srv/image/pristine/*");
        assert!(back == "x".repeat(sent.bytes as usize), "{cipher}");
    }
}

#[test]
fn a_transfer_resumes_after_its_link_is_cut() {
    let operator = Operator::debian();
    let (mut host, machine) = (operator.connect(&operator.with_key(0)), &operator.hosts[0]);
    let entries: Vec<_> = (10..50).map(|name| file(&name.to_string(), 0o644, 1 << 20)).collect();
    let mut cut = false;
    let broken = sync(&mut host, "/srv/image", &entries, &mut |sent, total| {
        if sent > total / 2 && !std::mem::replace(&mut cut, true) {
            machine.stop();
        }
    });
    assert_eq!(broken.unwrap_err().kind(), ErrorKind::LinkLost);

    machine.start();
    let resumed = sync(&mut host, "/srv/image", &entries, &mut |_, _| ()).unwrap();
    assert!((20..30).contains(&resumed.files), "{resumed:?}");
    assert_eq!(
        machine.sh("cat /srv/image/pristine/* | tr -cd x | wc -c"),
        format!("{}\n", 40 << 20)
    );
}

#[test]
fn a_link_that_dies_with_half_a_packet_sent_is_noticed() {
    let operator = Operator::debian();
    operator.caulk.write(".ssh/config", "ServerAliveInterval 1\nServerAliveCountMax 7");
    let (mut host, machine) = (operator.connect(&operator.with_key(0)), &operator.hosts[0]);
    // A stopped sshd lets the socket fill up. It then dies, or stays silent.
    for dies in [true, false] {
        let (stopped, on_stop) = mpsc::channel();
        let mut stopped = Some(stopped);
        let error = thread::scope(|scope| {
            scope.spawn(move || {
                on_stop.recv().map(|()| dies.then(|| signal_sessions(machine, "KILL")))
            });
            let mut stop_once = move |_, _| {
                if let Some(stopped) = stopped.take() {
                    signal_sessions(machine, "STOP");
                    stopped.send(()).unwrap();
                }
            };
            sync(&mut host, "/srv/image", &[file("big", 0o644, 64 << 20)], &mut stop_once)
                .unwrap_err()
        });
        assert_eq!(error.kind(), ErrorKind::LinkLost);
        assert_eq!(error.to_string().contains("has not answered"), !dies, "{error}");
    }
}

#[test]
fn a_full_disk_is_named_and_the_next_transfer_mends_it() {
    let operator = every_shell();
    for (index, is_compressed) in [(0, false), (0, true), (2, false), (2, true)] {
        let mut host = operator.connect(&operator.with_key(index));
        if is_compressed {
            compress(&mut host);
        }
        // A container's /dev/shm holds 64 MiB.
        exec(&mut host, "head -c 62000000 /dev/zero >/dev/shm/ballast");
        let entries = [file("big", 0o644, 12 << 20)];
        let error = sync(&mut host, "/dev/shm/image", &entries, &mut |_, _| ()).unwrap_err();
        assert!(error.to_string().contains("make room"), "{error}");

        host.remove(&[(Contents::Anything, "/dev/shm/ballast".into())]).unwrap();
        assert_eq!(sync(&mut host, "/dev/shm/image", &entries, &mut |_, _| ()).unwrap().files, 1);
        host.remove(&[(Contents::Anything, "/dev/shm/image".into())]).unwrap();
    }
}
