//! Any value comes back byte for byte from a real shell, and no part of it is executed.

mod over_ssh;
mod places;
mod shells;
mod values;

use std::env;

use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Every run tries the same cases, unless `CAULK_E2E_SEED` picks others.
fn runner(cases: u32, salt: usize) -> TestRunner {
    let seed: u64 = env::var("CAULK_E2E_SEED").map_or(1, |it| it.parse().expect("a numeric seed"));
    let rng_seed = RngSeed::Fixed(seed.wrapping_mul(1000).wrapping_add(salt as u64));
    TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
}
