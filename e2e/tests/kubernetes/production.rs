//! `examples/production`, from bare hosts and one bundle, with test hosts in place of its own.
//!
//! Its two container images are stood in for by ones of the real Traefik and the real BusyBox.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, Outcome, repo_file, tool, wait_until};

const APPLY: &str = "apply --bundle site.tar";
const RUNNING: &str = "running";

fn run(cluster: &Cluster, program: impl AsRef<OsStr>, words: &str) -> Outcome {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", cluster.caulk.home()).current_dir(cluster.caulk.home());
    Outcome::of(command.args(words.split(' ')))
}

/// What the app answers a visitor who trusts only the site's certificate.
fn visit(cluster: &Cluster) -> u32 {
    let route = format!("--resolve visits.example.com:443:{}", cluster.free_address());
    let words = format!("--fail --max-time 5 --cacert tls.crt {route} https://visits.example.com/");
    let mut answer = String::new();
    wait_until("the app answers HTTPS at the vip", || {
        answer = run(cluster, "/usr/bin/curl", &words).stdout;
        !answer.is_empty()
    });
    answer.trim().strip_prefix("visit ").and_then(|it| it.parse().ok()).expect("a count")
}

fn holders(cluster: &Cluster) -> Vec<usize> {
    let holds = |host: &Host| {
        host.sh("busybox ip address").contains(&format!("{}/32", cluster.free_address()))
    };
    (0..cluster.len()).filter(|index| holds(&cluster[*index])).collect()
}

fn holder_of_data(cluster: &Cluster) -> usize {
    cluster
        .iter()
        .position(|host| host.exists("/srv/volumes/caulk-volumes/1/visits"))
        .expect("a host with the data")
}

/// Runs caulk as on the vendor's machine, which has helm.
fn with_helm(cluster: &Cluster, words: &str, argument: impl AsRef<OsStr>) {
    let path = format!("{}:/usr/bin:/bin", tool("helm4/bin/helm").with_file_name("").display());
    Outcome::of(cluster.caulk.command(words).arg(argument).env("PATH", path)).succeeds();
}

fn make_bundle(cluster: &Cluster) {
    // Bazel's runfiles are links, which a build would not follow out of its folder.
    let folder = |name: &str| {
        repo_file(name).join("Kubefile").canonicalize().expect("a Kubefile").with_file_name("")
    };
    for (image, name) in [("ingress:3.7.1", "ingress"), ("visits:1.0", "examples/production")] {
        with_helm(cluster, &format!("build -t {image}"), folder(name));
    }
    let text =
        fs::read_to_string(folder("examples/production").join("Clusterfile")).expect("the example");
    assert!(text.lines().count() <= 24, "the example no longer fits on a screen");
    let text = text
        .replace("192.0.2.2, 192.0.2.3, 192.0.2.4", "<host1>, <host2>, <host3>")
        .replace("192.0.2.100", &cluster.free_address())
        .replace("~/.ssh/id_ed25519", "<key>");
    cluster.write("Clusterfile", &text);
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=visits \
                       -addext subjectAltName=DNS:visits.example.com";
    run(cluster, "/usr/bin/openssl", certificate).succeeds();
    fs::create_dir_all(cluster.caulk.home().join(".config/sops/age")).expect("a folder");
    let keygen = tool("sops/bin/age-keygen");
    run(cluster, &keygen, "-o .config/sops/age/keys.txt").succeeds();
    let recipient = run(cluster, &keygen, "-y .config/sops/age/keys.txt").stdout;
    with_helm(cluster, "bundle create -o site.tar --encrypt-to", recipient.trim());
    fs::remove_dir_all(cluster.caulk.state().join("images")).expect("the store");
    fs::remove_file(cluster.caulk.home().join("Clusterfile")).expect("the Clusterfile");
}

fn site() -> Cluster {
    let cluster = Cluster::reuse_or_start(&[RUNNING], 3, &[NEW_KUBERNETES]);
    if cluster.state().is_none() {
        make_bundle(&cluster);
        cluster.run(APPLY).succeeds();
    }
    cluster
}

#[test]
fn t1_one_bundle_gives_an_app_that_answers_https_at_the_vip() {
    let cluster = site();
    assert_eq!([visit(&cluster), visit(&cluster)], [1, 2]);
    assert_eq!(holders(&cluster).len(), 1);
    let plain =
        format!("--include --header Host:visits.example.com http://{}/", cluster.free_address());
    run(&cluster, "/usr/bin/curl", &plain).prints("Location: https://visits.example.com/");
    cluster.run("plan --check --bundle site.tar").succeeds();
    cluster.run("status --check").succeeds();

    for host in cluster.iter() {
        host.sh("grep -q '\"resource\":\"secrets\"' /var/log/kubernetes/audit/audit.log");
        host.try_kubectl(&format!("--server https://{host}:6443 get --raw /debug/pprof/"))
            .says("NotFound");
        let files =
            "/var/lib/kubelet/config.yaml /etc/systemd/system/kubelet.service /etc/cni/net.d/*";
        assert_eq!(host.sh(&format!("stat -c %a {files} | sort -u")), "600\n");
    }
    let settings = cluster[0].kubectl("get --raw /api/v1/nodes/host3/proxy/configz");
    assert!(settings.contains(r#""podPidsLimit":4096"#), "{settings}");
    cluster.pass_on(RUNNING);
}

#[test]
fn t2_the_api_answers_at_the_vip_soon_after_its_holder_loses_power() {
    let cluster = site();
    cluster.run("kubeconfig -o admin.conf").succeeds();
    let kubeconfig = fs::read_to_string(cluster.caulk.home().join("admin.conf")).unwrap();
    assert!(kubeconfig.contains(&format!("server: https://{}:6443", cluster.free_address())));
    assert!(!kubeconfig.contains("tls-server-name"));
    let ask = "--kubeconfig=admin.conf --request-timeout=1s get --raw /api/v1/nodes/host1";
    let answers = || run(&cluster, tool("kubernetes/bin/kubectl"), ask).stdout.contains("host1");
    wait_until("the API answers at the vip", answers);

    let [holder] = holders(&cluster)[..] else { panic!("not one master holds the vip") };
    let start = Instant::now();
    cluster.hosts.power_off(holder);
    wait_until("the API answers at the vip again", answers);
    assert!(start.elapsed() < Duration::from_secs(15), "it took {:?}", start.elapsed());

    cluster.hosts.power_on(holder);
    wait_until("all is well again", || cluster.run("status --check").code == Some(0));
    assert_eq!(holders(&cluster).len(), 1);
    visit(&cluster);
    cluster.pass_on(RUNNING);
}

#[test]
fn t3_no_secret_is_in_a_snapshot_after_a_master_is_added_or_after_a_restore() {
    let cluster = site();
    let with_data = holder_of_data(&cluster);
    let refused = cluster.run(&format!("delete --masters {}", cluster[with_data])).fails();
    refused.says("of the claim default/visits").says("needs a yes");

    let other = &cluster[if with_data == 2 { 1 } else { 2 }];
    cluster.run(&format!("delete --masters {other} --yes")).succeeds().never_says("of the claim");
    assert_eq!(other.leftovers(), "");
    cluster.run(APPLY).succeeds();
    assert_eq!(holders(&cluster).len(), 1);
    let own = format!("--server https://{other}:6443");
    other.kubectl(&format!("{own} get secret/visits-tls"));
    other.kubectl(&format!("{own} create secret generic later --from-literal it=swordfish-41"));
    other.kubectl("create configmap open --from-literal it=marlin-42");
    let is_sealed = |file| {
        assert!(cluster.backup_holds(file, "marlin-42"));
        let backup = fs::read(cluster.caulk.home().join(file)).unwrap();
        let key = fs::read_to_string(cluster.caulk.home().join("tls.key")).unwrap();
        let backup = String::from_utf8_lossy(&backup);
        assert!(backup.contains("pki/caulk-encryption.yaml"));
        !backup.contains("swordfish-41") && !backup.contains(key.lines().nth(3).unwrap())
    };
    assert!(is_sealed("first.tar"));

    other.kubectl("delete secret/later");
    cluster.run("restore first.tar --yes").succeeds();
    assert_eq!(
        other.kubectl("get secret/later -o jsonpath={.data.it} | base64 -d"),
        "swordfish-41"
    );
    assert!(is_sealed("second.tar"));
    cluster.pass_on(RUNNING);
}

#[test]
fn t4_the_data_outlives_an_uninstall_and_a_reset() {
    let cluster = site();
    let before = visit(&cluster);
    cluster.run("uninstall visits --yes").succeeds();
    let phases = || cluster[0].fields("persistentvolumes", "{.status.phase}");
    wait_until("the volume is released", || phases().contains(&"Released".to_owned()));
    cluster.run(APPLY).succeeds();
    assert_eq!(visit(&cluster), before + 1);

    cluster.run("reset --yes").succeeds();
    assert_eq!(holders(&cluster), [0; 0]);
    cluster.iter().for_each(|host| assert_eq!(host.leftovers(), "", "on {host}"));
    cluster.run(APPLY).succeeds();
    assert_eq!(visit(&cluster), before + 2);
}
