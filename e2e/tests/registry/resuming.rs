//! A pull that is killed or broken off is continued by the next one.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use caulk_e2e::{Caulk, Registry, Running, WebRequest, WebServer, caulk_binary, reply, wait_until};

use crate::operator::Operator;

/// The large layer's download breaks after about this many bytes.
const ARRIVING_BYTES: usize = 400_000;

/// What the relay in front of the real registry does.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// It cuts long answers, and holds a request for the rest until the link changes.
    Stalled,
    Down,
    Up,
    IgnoresRanges,
    RefusesRanges,
}

/// A site whose pull of `shop:1` has the configuration, a small layer and a part of a large one.
struct Site {
    caulk: Caulk,
    digest: String,
    link: Arc<Mutex<Link>>,
    relay: WebServer,
    hub: Registry,
    _publisher: Caulk,
}

impl Site {
    fn stalled() -> (Self, Running) {
        let publisher = Caulk::new();
        let hub = publisher.debian_registry();
        let large: String = (0..200_000).map(|number| format!("{number}\n")).collect();
        let kubefile = "FROM scratch\nCOPY small .\nCOPY large .";
        publisher.build("shop:1", kubefile, &[("small", "small"), ("large", &large)]);
        let digest = publisher.line(&format!("push shop:1 {hub}/shop:1"));
        let link = Arc::new(Mutex::new(Link::Stalled));
        let (seen, port) = (Arc::clone(&link), hub.port);
        let relay = WebServer::start(move |request| answer(request, &seen, port));
        let site = Self { caulk: Caulk::new(), digest, link, relay, hub, _publisher: publisher };
        let pull = site.caulk.spawn(&site.pull()).wait_until("the large layer stalls", || {
            let is_held = site.relay.requests().iter().any(|it| it.header("range").is_some());
            is_held && site.whole().len() == 2
        });
        (site, pull)
    }

    fn after_a_kill() -> Self {
        let (site, pull) = Self::stalled();
        pull.kill();
        site
    }

    fn pull(&self) -> String {
        format!("pull --retry 1 --retry-delay 1ms {}/shop:1", self.relay)
    }

    fn set(&self, link: Link) {
        *self.link.lock().expect("the link") = link;
    }

    /// Pulls the image to its end, and returns the `Range` of each request for a blob.
    #[track_caller]
    fn finish_over(&self, link: Link) -> Vec<String> {
        self.set(link);
        let earlier = self.relay.requests().len();
        assert_eq!(self.caulk.line(&self.pull()), self.digest);
        self.assert_complete();
        let requests = self.relay.requests().split_off(earlier).into_iter();
        let for_blobs = requests.filter(|request| request.target.contains("/blobs/"));
        for_blobs.map(|request| request.header("range").unwrap_or("all").to_owned()).collect()
    }

    #[track_caller]
    fn assert_complete(&self) {
        // `save` checks every blob against its digest.
        self.caulk.run(&format!("save -o shop.tar {}/shop:1", self.relay)).succeeds();
        assert_eq!(self.downloads(), [""; 0].map(PathBuf::from));
    }

    fn downloads(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.caulk.state().join("images/downloads")).into_iter().flatten();
        files.map(|file| file.expect("a download").path()).collect()
    }

    fn whole(&self) -> Vec<PathBuf> {
        self.downloads().into_iter().filter(|path| path.extension().is_none()).collect()
    }

    fn part(&self) -> PathBuf {
        self.downloads().into_iter().find(|path| path.extension().is_some()).expect("a part")
    }

    /// The range that the large layer lacks.
    fn rest(&self) -> String {
        let size = self.part().metadata().expect("the part's size").len();
        assert!(size > ARRIVING_BYTES as u64 - 1000, "only {size} bytes were kept");
        format!("bytes={size}-")
    }
}

fn answer(request: &WebRequest, link: &Mutex<Link>, port: u16) -> Vec<u8> {
    let link = || *link.lock().expect("the link");
    let has_range = request.header("range").is_some();
    wait_until("the link changes", || !has_range || link() != Link::Stalled);
    match link() {
        Link::Stalled => request.forward(port).into_iter().take(ARRIVING_BYTES).collect(),
        Link::Down => Vec::new(),
        Link::IgnoresRanges => request.without("range").forward(port),
        Link::RefusesRanges if has_range => reply(416, &[], ""),
        Link::Up | Link::RefusesRanges => request.forward(port),
    }
}

#[test]
fn after_a_kill_only_the_rest_is_asked_for() {
    let site = Site::after_a_kill();
    assert_eq!(site.caulk.names(), "");
    // Another change to the store comes between.
    site.caulk.image("other:1", "", "other");
    let rest = site.rest();
    assert_eq!(site.finish_over(Link::Up), [rest]);
}

#[test]
fn after_a_broken_link_only_the_rest_is_asked_for() {
    let (site, pull) = Site::stalled();
    site.set(Link::Down);
    pull.finish().fails();
    assert_eq!(site.caulk.names(), "");
    let rest = site.rest();
    assert_eq!(site.finish_over(Link::Up), [rest]);
}

#[test]
fn a_server_that_ignores_or_refuses_ranges_sends_that_blob_again() {
    let site = Site::after_a_kill();
    let rest = site.rest();
    assert_eq!(site.finish_over(Link::IgnoresRanges), [rest]);

    let site = Site::after_a_kill();
    let rest = site.rest();
    assert_eq!(site.finish_over(Link::RefusesRanges), [&rest, "all"]);
}

#[test]
fn a_damaged_download_is_fetched_again() {
    let site = Site::after_a_kill();
    fs::write(site.part(), "no start of the layer").unwrap();
    assert_eq!(site.finish_over(Link::Up), ["bytes=21-", "all"]);

    let site = Site::after_a_kill();
    File::options().write(true).open(site.part()).unwrap().set_len(10 << 20).unwrap();
    site.whole().iter().for_each(|blob| fs::write(blob, "no blob").unwrap());
    assert_eq!(site.finish_over(Link::Up), ["all"; 3]);
}

#[test]
fn a_pull_does_not_wait_for_another_of_the_same_image() {
    let (site, first) = Site::stalled();
    assert_eq!(site.caulk.line(&format!("pull {}/shop:1", site.hub)), site.digest);
    site.set(Link::Up);
    first.finish().succeeds().prints(&site.digest);
    site.assert_complete();
}

#[test]
fn leftovers_go_with_prune_or_after_a_week() {
    let site = Site::after_a_kill();
    site.caulk.run("prune").succeeds().never_says("Freed 0");
    assert_eq!(site.finish_over(Link::Up), ["all"; 3]);

    let site = Site::after_a_kill();
    for (days, left) in [(6, 3), (8, 0)] {
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
        site.downloads().iter().for_each(|it| File::open(it).unwrap().set_modified(then).unwrap());
        site.caulk.image("other:1", "", "other");
        assert_eq!(site.downloads().len(), left);
    }
}

#[test]
fn a_pull_that_fills_the_disk_gives_the_space_back() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    caulk.image("shop:1", "", &"0123456789".repeat(100_000));
    let digest = caulk.line(&format!("push shop:1 {hub}/shop:1"));
    let pull = format!("{} pull {hub}/shop:1", caulk_binary().display());
    let script = format!(
        "mkdir disk; mount -t tmpfs -o size=512k none disk; export CAULK_HOME=$PWD/disk
         {pull} || echo refused
         find disk -type f -size +0
         mount -o remount,size=1200k disk
         {pull}"
    );
    caulk.write("fill.sh", script);
    let outcome = caulk.shell("unshare --map-root-user --mount bash -e fill.sh").succeeds();
    assert_eq!(outcome.says("No space left").stdout, format!("refused\n{digest}\n"));
}
