//! Finds the values that an image's template derives from a secret, such as a part or a hash.
//!
//! The template is rendered once with the secrets and once with decoys. Whatever differs is secret.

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

/// If a template produced `text`, adds to `mask` the parts that derive from a secret of `env`.
pub(super) fn add_to_mask(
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
        let seed = Some([0; 32]);
        let limits = *limits;
        let options = Options { env: env.exported(), seed, limits, ..Options::default() };
        caulk_template::render(&source, &template_data(env), &options).ok()
    };
    let parts = match (render(env), render(&items.map(altered).collect())) {
        (Some(own), Some(other)) => differences(&own, &other),
        // If the template cannot be rendered, all but its literal text is treated as secret.
        _ => differences(text, source.text()),
    };
    parts.iter().for_each(|part| mask.add(part));
}

/// A decoy for a secret. The decoy for base64 text is base64 too, so that a template can decode it.
fn other_value(value: &str) -> String {
    let text = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map_or_else(|| decoy(value), |text| BASE64_STANDARD.encode(decoy(&text)))
}
