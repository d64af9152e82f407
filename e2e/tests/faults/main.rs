//! Whatever stops a run, giving it again finishes the job, and no line that succeeded runs twice.
//!
//! Each round breaks one command with one fault at a random moment. `CAULK_E2E_FAULTS` says how many
//! faults must strike, and `CAULK_E2E_SEED` picks their kinds, hosts and moments.

mod fault;
mod operator_disk;
mod story;
mod verdict;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, thread};

use caulk_e2e::{HostSpec, Site};

use crate::fault::Fault;
use crate::operator_disk::OperatorDisk;
use crate::story::{Act, Story};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[test]
fn a_rerun_converges_after_any_fault() {
    let mut random = fastrand::Rng::with_seed(setting("CAULK_E2E_SEED", 1));
    let site = Site::of(&vec![HostSpec::debian().small_disk(); 3]);
    let disk = OperatorDisk::mount(&site.caulk);
    let mut story = Story::new(&site);

    // A round with no fault shows how long each command takes, and that the verdict can be met.
    let mut lengths: Vec<Duration> = Vec::new();
    for act in Act::ALL {
        let start = Instant::now();
        site.run(&story.command(act)).succeeds();
        lengths.push(start.elapsed());
        verdict::check(&story, act, &[], "with no fault");
    }

    let mut struck: BTreeMap<(Fault, Act), u64> = BTreeMap::new();
    let mut faults = Vec::new();
    while struck.values().sum::<u64>() < setting("CAULK_E2E_FAULTS", 20) {
        story.start_again();
        for (act, length) in Act::ALL.into_iter().zip(&lengths) {
            // Every kind has its turn before any has a second.
            if faults.is_empty() {
                faults = Fault::ALL.to_vec();
                random.shuffle(&mut faults);
            }
            let (fault, moment) = (faults[0], length.mul_f64(random.f64() * 0.9));
            let host = act.host(&mut random);
            let command = story.command(act);

            // A host at rest has written all that earlier commands did.
            if fault.loses_work() {
                site[host].flush_disk();
            }
            let mut running = site.spawn(&command);
            let earlier = moment.mul_f64(random.f64());
            thread::sleep(earlier);
            if fault == Fault::RestoreSnapshot {
                site[host].take_snapshot();
            }
            thread::sleep(moment - earlier);
            let mut cut_off = Vec::new();
            if !running.has_ended() {
                *struck.entry((faults.remove(0), act)).or_default() += 1;
                cut_off = fault.strike(&running, &site[host], &disk);
            }
            let first = running.finish();
            fault.clear(&site[host], &disk);

            let case = format!("{fault:?} on host {} after {moment:?} of\n{first}", host + 1);
            assert!(first.code.is_none_or(|code| code <= 1), "{case}");
            if first.code != Some(0) {
                let again = site.run(&story.command_again(act));
                assert!(again.code == Some(0), "{case}\nand then\n{again}");
            }
            // The host may have lost its work after the command was through with it.
            if fault.loses_work() {
                let mended = site.run("apply --yes");
                assert!(mended.code == Some(0), "{case}\nand then\n{mended}");
            }
            let cut_off: Vec<_> = cut_off.into_iter().map(|line| (host, line)).collect();
            verdict::check(&story, act, &cut_off, &case);
            println!(
                "{} struck; the last round was {fault:?} in {act:?}",
                struck.values().sum::<u64>()
            );
        }
    }
    println!("{struck:?}");
}
