//! Judges whether a word is an image's name, by its shape and by the key that it is given under.

use caulk_image::Reference;

use super::Certainty::{self, Certain, Doubtful};

/// Names that scaffolds and people write where a later step is to put the real one.
const STAND_INS: [&str; 9] = [
    "change-me",
    "changeme",
    "controller",
    "dummy",
    "image",
    "placeholder",
    "replace-me",
    "replaceme",
    "todo",
];
const TAGS_WITHOUT_DIGITS: [&str; 7] =
    ["alpine", "edge", "latest", "main", "master", "nightly", "stable"];
const PICTURES_AND_DISKS: [&str; 10] =
    [".gif", ".ico", ".img", ".iso", ".jpeg", ".jpg", ".png", ".qcow2", ".svg", ".webp"];
/// Hosts with these endings are Services, or prefixes of labels and API groups.
const NO_REGISTRIES: [&str; 5] =
    [".cluster.local", ".svc", "kubernetes.io", "x-k8s.io", "github.com"];

/// What a key, a flag or a variable's name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    /// The value is a credential.
    Secret,
    None,
    /// The key has to do with images, as `IMAGE_AGENT` or `imageRegistry` has.
    Related,
    /// The key says that its value is an image, as `--agent-image` or `imageName` does.
    Named,
    /// The key is `image`.
    Exact,
    /// The value is the image of a container or of a volume.
    Container,
}

impl Hint {
    pub(super) fn of(key: &str) -> Self {
        let letters = key.chars().filter(char::is_ascii_alphabetic);
        let word = String::from_iter(letters.map(|c| c.to_ascii_lowercase()));
        let ending = word.rsplit_once("image").map(|(_, ending)| ending);
        match ending {
            _ if key == "image" => Self::Exact,
            Some("" | "s" | "name" | "ref" | "reference") => Self::Named,
            Some(_) if word.starts_with("relatedimage") => Self::Named,
            _ if ["passw", "secret", "token", "credential"].iter().any(|it| word.contains(it)) => {
                Self::Secret
            }
            Some(_) => Self::Related,
            None if word.ends_with("img") => Self::Related,
            None => Self::None,
        }
    }
}

/// How sure it is that `word` names an image, or none if it does not.
pub(super) fn judge(word: &str, hint: Hint) -> Option<Certainty> {
    let has_path = word.contains('/');
    // Istio's injector replaces the name `auto`.
    if hint < Hint::Related && !has_path || hint == Hint::Secret || word == "auto" {
        return None;
    }
    let name: Reference = word.parse().ok()?;
    let is_tagged = is_tagged(word);
    let is_file = !is_tagged && PICTURES_AND_DISKS.iter().any(|it| word.ends_with(it));
    if is_file || !name.path().contains(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let tag = name.tag().filter(|_| name.digest().is_none());
    let may_be_port = tag.is_some_and(|tag| tag.parse::<u16>().is_ok());
    let is_address = may_be_port && !has_path && name.path().contains('.');
    let is_named = hint >= Hint::Named;
    match hint {
        _ if is_address && hint < Hint::Container => None,
        _ if is_named && STAND_INS.contains(&name.path()) && tag == Some("latest") => {
            (is_tagged || hint > Hint::Named).then_some(Doubtful)
        }
        _ if is_named && tag.is_some_and(is_stand_in_tag) => Some(Doubtful),
        Hint::Container => Some(Certain),
        Hint::Exact | Hint::Named if is_tagged => Some(Certain),
        Hint::Exact if name.registry().is_some() => Some(Certain),
        Hint::Exact => (!matches!(word, "true" | "false" | "null" | "none")).then_some(Doubtful),
        Hint::Named => has_path.then_some(Doubtful),
        Hint::Related => (is_tagged && (has_path || !may_be_port)).then_some(Doubtful),
        Hint::None | Hint::Secret => {
            // `namespace/service:80` is a common way to name a port.
            let is_port = may_be_port && !has_registry(word);
            (is_tagged && !is_port && speaks_for_itself(&name)).then_some(Doubtful)
        }
    }
}

/// Whether the tag is a word such as `VERSION`, which a script is to replace.
fn is_stand_in_tag(tag: &str) -> bool {
    STAND_INS.contains(&tag) || tag.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

/// Whether the name has a tag or a digest.
pub(super) fn is_tagged(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|last| last.contains(':'))
}

pub(super) fn has_registry(name: &str) -> bool {
    name.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']))
}

/// Tells a name from a taint, a label, an API's kind and a Service's path, which parse as names.
fn speaks_for_itself(name: &Reference) -> bool {
    let is_version = |tag: &str| {
        tag.contains(|c: char| c.is_ascii_digit()) || TAGS_WITHOUT_DIGITS.contains(&tag)
    };
    let host = name.registry().and_then(|it| it.split(':').next()).unwrap_or_default();
    name.digest().is_some()
        || name.tag().is_some_and(is_version) && !NO_REGISTRIES.iter().any(|it| host.ends_with(it))
}
