//! Names, tags and digests of container images.

use caulk_yaml::Node;

use crate::Result;
use crate::model::{FieldSpec, Image};
use crate::resource::Resources;
use crate::select::pattern::{Pattern, after};
use crate::tree::{self, walk::Make};

/// As in kustomize, every list of containers is changed, and then the fields of `specs`. A
/// `tagSuffix` is therefore added twice in the usual places.
pub(crate) fn set_image(
    resources: &mut Resources,
    image: &Image,
    specs: &[FieldSpec],
) -> Result<()> {
    const PART: &str = "[a-zA-Z0-9_.{}-]*";
    let name = &image.name;
    let pattern = Pattern::new(name, || format!("^{name}(:{PART})?(@sha256:{PART})?$"))?;
    let mut change = |field: &mut Node| {
        let old = tree::scalar_text(field)?;
        if matches(&pattern, old) {
            let value = Node::plain(changed(old, image));
            tree::assign(field, value);
        }
        Ok(())
    };
    for resource in resources.iter_mut().filter(|it| it.kind() != "CustomResourceDefinition") {
        in_containers(&mut resource.node, &mut change)
            .map_err(|error| resource.name_in_error(error))?;
        resource.visit_all(specs, Make::Nothing, &mut change)?;
    }
    Ok(())
}

fn in_containers(node: &mut Node, change: tree::walk::FieldVisitor<'_>) -> Result<()> {
    if let Some(items) = node.as_sequence_mut() {
        return items.iter_mut().try_for_each(|item| in_containers(item, change));
    }
    let Some(entries) = node.as_mapping_mut() else { return Ok(()) };
    for (key, value) in entries.iter_mut().filter(|(_, value)| value.text().is_none()) {
        in_containers(value, change)?;
        let containers =
            value.as_sequence_mut().filter(|_| matches!(key, "containers" | "initContainers"));
        for container in containers.into_iter().flatten().filter(|it| !it.is_null()) {
            if container.as_mapping().is_none() {
                return Err(tree::mismatch("a container", container));
            }
            container.get_mut("image").map_or(Ok(()), &mut *change)?;
        }
    }
    Ok(())
}

fn matches(pattern: &Pattern, reference: &str) -> bool {
    let Pattern::Dotted(name) = pattern else { return pattern.matches(reference) };
    let is_part =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
    after(name, reference).is_some_and(|rest| {
        let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
        (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_part)) && is_part(digest)
    })
}

fn changed(reference: &str, image: &Image) -> String {
    let (named, digest) = reference.split_once('@').unwrap_or((reference, ""));
    // A colon before the first slash belongs to the registry's port.
    let path = named.find('/').unwrap_or(0);
    let colon = named[path..].find(':').map(|at| path + at);
    let (name, tag) = colon.map_or((named, ""), |at| (&named[..at], &named[at + 1..]));
    let (tag, digest) = match (image.new_tag.as_str(), image.digest.as_str()) {
        ("", "") if image.tag_suffix.is_empty() => (tag.to_owned(), digest),
        ("", "") => (format!("{tag}{}", image.tag_suffix), ""),
        (tag, digest) => (tag.to_owned(), digest),
    };
    let mut out = if image.new_name.is_empty() { name } else { &image.new_name }.to_owned();
    for (mark, part) in [(":", tag.as_str()), ("@", digest)] {
        if !part.is_empty() {
            out.extend([mark, part]);
        }
    }
    out
}
