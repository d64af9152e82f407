//! `caulk-delay ONE OTHER ROUND_TRIP_MS` makes two tap devices, and joins them with a delay.
//!
//! It does netem's work on kernels that lack netem. It drops nothing, and carries jumbo frames.

use std::error::Error;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use tappers::{Interface, Tap};

const LONGEST_FRAME: usize = 1 << 16;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = env::args().skip(1).collect();
    let [one, other, round_trip] = words.as_slice() else {
        return Err("usage: caulk-delay ONE OTHER ROUND_TRIP_MS".into());
    };
    let delay = Duration::from_millis(round_trip.parse()?) / 2;
    let open = |name| Tap::new_named(Interface::new(name)?).map(Arc::new);
    let (one, other) = (open(one)?, open(other)?);

    let (fail, failures) = mpsc::channel();
    for (from, to) in [(Arc::clone(&one), Arc::clone(&other)), (other, one)] {
        let fail = fail.clone();
        thread::spawn(move || fail.send(carry(&from, to, delay)));
    }
    Ok(failures.recv()??)
}

fn carry(from: &Tap, to: Arc<Tap>, delay: Duration) -> io::Result<()> {
    let (wire, arrivals) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        for (due, frame) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            // A device that is down takes no frame, as at the end of a cable.
            _ = to.send(&frame);
        }
    });
    let mut frame = vec![0; LONGEST_FRAME];
    loop {
        let length = from.recv(&mut frame)?;
        wire.send((Instant::now() + delay, frame[..length].to_vec())).map_err(io::Error::other)?;
    }
}
