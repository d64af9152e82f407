//! Recognises a NetworkPolicy, which does nothing on a Pod network that does not enforce it.

use caulk_base::Limits;
use caulk_spec::record::{Created, Object};

use crate::manifest::{self, Declared};

const KIND: &str = "NetworkPolicy";

pub fn is_network_policy(object: &Object) -> bool {
    object.group == "networking.k8s.io" && object.kind == KIND
}

/// The first among a release's objects. `helm test` alone makes those of its own hook.
pub fn first_among(objects: &[Declared]) -> Option<Created> {
    let is_for_tests =
        |it: &Declared| it.hook.as_ref().is_some_and(|it| it.events.starts_with("test"));
    objects.iter().find(|it| is_network_policy(&it.object) && !is_for_tests(it)).map(Declared::id)
}

/// Whether manifests hold one. A text that does not parse is for kubectl to refuse.
pub fn is_in(text: &str) -> bool {
    let objects = || manifest::objects(text, "default", &Limits::default()).unwrap_or_default();
    text.contains(KIND) && first_among(&objects()).is_some()
}
