//! The one-line values of flags and fields: image names, addresses, URLs, durations and paths.

use std::fmt::Display;
use std::str::FromStr;

use caulk_base::RelPath;
use caulk_fetch::{Repository, Url};
use caulk_image::{Digest, Platform, Reference};
use caulk_registry::client::{Host, RemoteName};
use caulk_spec::{Address, Duration};

use crate::low_limits;

/// The first word of the input chooses the parser, and the rest is its text.
pub fn check(input: &[u8]) -> bool {
    let Ok(input) = str::from_utf8(input) else { return false };
    let Some((kind, text)) = input.trim_end_matches('\n').split_once(' ') else { return false };
    match kind {
        "address" => addresses(text),
        "digest" => reads_back::<Digest>(text),
        "duration" => reads_back::<Duration>(text),
        "git" => git_address(text),
        "image" => reads_back::<Reference>(text),
        "path" => reads_back::<RelPath>(text),
        "platform" => reads_back::<Platform>(text),
        "registry" => reads_back::<Host>(text),
        "remote" => reads_back::<RemoteName>(text),
        "url" => reads_back::<Url>(text),
        _ => false,
    }
}

fn reads_back<T: FromStr + Display>(text: &str) -> bool {
    let rewritten = |text: &str| text.parse::<T>().ok().map(|value| value.to_string());
    let Some(written) = rewritten(text) else { return false };
    assert_eq!(rewritten(&written), Some(written));
    true
}

fn addresses(text: &str) -> bool {
    let limit = low_limits().nodes;
    let Ok(addresses) = Address::expand(text, limit) else { return false };
    assert!((1..=limit.value).contains(&addresses.len()));
    for address in addresses {
        assert_eq!(address.to_string().parse(), Ok(address));
    }
    true
}

fn git_address(text: &str) -> bool {
    let Ok(repository) = Repository::new(text, None) else { return false };
    let shown = repository.to_string();
    assert!(!shown.starts_with('-'), "git would take {shown} for an option");
    assert!(!shown.contains(char::is_control), "{shown:?}");
    true
}
