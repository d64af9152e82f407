//! How the fields of a document are named: `spec.apps.web.env.REGION`, `spec.hosts[0].ips`.

use caulk_image::Reference;
use caulk_yaml::Node;

/// The name that identifies an item of the list under `key`, if it has one besides its position.
pub(super) fn name_of_item(key: &str, item: &Node) -> Option<String> {
    let text = |field: &str| item.get(field).and_then(Node::as_str);
    let repository = |name: &str| Some(name.parse::<Reference>().ok()?.repository().to_owned());
    match key {
        "env" | "envs" => Some(item.as_str()?.split_once('=')?.0.to_owned()),
        "image" => {
            text("id").map(str::to_owned).or_else(|| repository(text("name").or(item.as_str())?))
        }
        "apps" => text("appName").map(str::to_owned),
        "appFiles" => text("filePath").map(str::to_owned),
        "files" | "volumes" => text("path").map(str::to_owned),
        "configs" | "plugins" => text("name").map(str::to_owned),
        "kubeadm" => text("kind").map(str::to_owned),
        _ => None,
    }
}

/// The field name of an item of the list whose field name is `list`.
pub(crate) fn item_field(list: &str, position: usize, item: &Node) -> String {
    match name_of_item(list.rsplit('.').next().unwrap_or(list), item) {
        Some(name) => format!("{list}.{name}"),
        None => format!("{list}[{position}]"),
    }
}

pub(crate) fn key_field(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}
