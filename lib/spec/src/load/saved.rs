//! The state that sealos keeps in the Clusterfile that it saves.

use caulk_image::Reference;
use caulk_yaml::Node;

use crate::{Assignment, Env};

/// The env that each image was run with.
pub(super) fn remembered_env(cluster: &Node) -> Vec<(Reference, Env)> {
    let of_mount = |mount: &Node| {
        let assignment = |(key, value): (&str, &Node)| -> Option<Assignment> {
            format!("{key}={}", value.text()?).parse().ok()
        };
        let env = mount.get("env")?.as_mapping()?.iter().filter_map(assignment).collect();
        Some((mount.get("imageName")?.as_str()?.parse().ok()?, env))
    };
    mounts(cluster).iter().filter_map(of_mount).collect()
}

/// After an upgrade, a saved file lists both versions of the image. Only the later one is retained.
pub(super) fn drop_superseded_images(cluster: &mut Node) {
    let is_saved = !mounts(cluster).is_empty();
    let images = cluster.get_mut("spec").and_then(|spec| spec.get_mut("image")?.as_sequence_mut());
    let Some(images) = images.filter(|_| is_saved) else { return };
    let repository =
        |image: &Node| Some(image.as_str()?.parse::<Reference>().ok()?.repository().to_owned());
    let mut latest: Vec<Node> = Vec::new();
    for image in std::mem::take(images) {
        let own = repository(&image);
        match latest.iter_mut().find(|earlier| own.is_some() && repository(earlier) == own) {
            Some(earlier) => *earlier = image,
            None => latest.push(image),
        }
    }
    *images = latest;
}

fn mounts(cluster: &Node) -> &[Node] {
    cluster.get("status").and_then(|status| status.get("mounts")?.as_sequence()).unwrap_or_default()
}
