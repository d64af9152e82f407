//! Finds what an image's template makes of a secret: a part of it, a field of it, its hash.
//!
//! The template is rendered with the secrets and with others. What comes out differently is secret.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Limits, RelPath, Source};
use caulk_secrets::Mask;
use caulk_secrets::mask::{decoy, differences};
use caulk_spec::{Assignment, Env};
use caulk_template::Options;

use crate::Image;
use crate::files::{template_data, template_of};

/// Tells `mask` the stretches of `text` that come from a secret of `env`, if a template gives it.
pub(super) fn teach(
    mask: &Mask,
    (path, text): (&RelPath, &str),
    image: &Image,
    env: &Env,
    limits: &Limits,
) {
    let template = template_of(path).and_then(|it| image.read(&it, limits.file_bytes).ok()?);
    let Some(source) = template.and_then(|bytes| Source::decode("", &bytes).ok()) else { return };
    let is_secret = |(key, items): &(&str, &[String])| {
        source.text().contains(key) && items.iter().any(|item| mask.finds(item))
    };
    let secrets: HashSet<&str> = env.iter().filter(is_secret).map(|(key, _)| key).collect();
    if secrets.is_empty() {
        return;
    }
    let altered = |(key, item): (&str, &String)| Assignment {
        key: key.to_owned(),
        value: if secrets.contains(key) { other_value(item) } else { item.clone() },
    };
    let items = env.iter().flat_map(|(key, items)| items.iter().map(move |item| (key, item)));
    let render = |env: &Env| {
        let (seed, limits) = (Some([0; 32]), *limits);
        let options = Options { env: env.exported(), seed, limits, ..Options::default() };
        caulk_template::render(&source, &template_data(env), &options).ok()
    };
    let parts = match (render(env), render(&items.map(altered).collect())) {
        (Some(own), Some(other)) => differences(&own, &other),
        // In doubt, all that the template has not copied from itself is secret.
        _ => differences(text, source.text()),
    };
    parts.iter().for_each(|part| mask.add(part));
}

/// What stands for text in base64 must still do so, or a template could not decode it.
fn other_value(value: &str) -> String {
    let text = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map_or_else(|| decoy(value), |text| BASE64_STANDARD.encode(decoy(&text)))
}
