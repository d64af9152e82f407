//! What etcdctl prints as JSON.

use serde::Deserialize;

use super::sections::Sections;

/// What a member says of itself.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Standing {
    pub(super) header: Header,
    #[serde(default)]
    pub(super) leader: u64,
    #[serde(default)]
    pub(super) is_learner: bool,
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) member_id: u64,
    pub(super) revision: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Member {
    #[serde(rename = "ID")]
    pub(super) id: u64,
    /// Empty until it has started.
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) is_learner: bool,
}

pub(super) fn standing(sections: &Sections<'_>) -> Option<Standing> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Endpoint {
        status: Standing,
    }
    let [endpoint]: [Endpoint; 1] = serde_json::from_str(&sections.text("etcd-status")).ok()?;
    Some(endpoint.status)
}

pub(super) fn members(sections: &Sections<'_>) -> Option<Vec<Member>> {
    #[derive(Deserialize)]
    struct List {
        members: Vec<Member>,
    }
    Some(serde_json::from_str::<List>(&sections.text("etcd-members")).ok()?.members)
}
