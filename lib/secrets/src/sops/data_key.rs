//! Recovers the data key with which a file's values are encrypted.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::shamir;
use super::value::KEY_BYTES;
use crate::Secrets;

const OTHER_KINDS: [(&str, &str); 6] = [
    ("pgp", "PGP"),
    ("kms", "AWS KMS"),
    ("gcp_kms", "GCP KMS"),
    ("azure_kv", "Azure Key Vault"),
    ("hc_vault", "Vault transit"),
    ("hckms", "Huawei Cloud KMS"),
];

/// Any key of a group decrypts the group's share. With one group, the share is the data key.
pub(super) fn recover(secrets: &Secrets, metadata: &Node) -> Result<Vec<u8>, Diagnostic> {
    let groups = match list(metadata, "key_groups") {
        [] => std::slice::from_ref(metadata),
        groups => groups,
    };
    let threshold = metadata.get("shamir_threshold").and_then(|it| it.as_str()?.parse().ok());
    let needed = threshold.filter(|count| (1..=groups.len()).contains(count));
    let needed = needed.unwrap_or(groups.len());

    let mut shares = Vec::new();
    let mut closed = Vec::new();
    for group in groups {
        let mut messages = list(group, "age").iter().filter_map(|key| key.get("enc")?.as_str());
        match messages.find_map(|armor| secrets.keyring.decrypt(armor, &secrets.settings)) {
            Some(share) => shares.push(share),
            None => closed.push(group),
        }
    }
    if shares.len() < needed {
        let error = no_key(secrets, &closed);
        let count = format!("it needs {needed} key groups, and {} opened", shares.len());
        return Err(if groups.len() > 1 { error.context(count) } else { error });
    }
    let alone = groups.iter().filter(|_| needed == 1).flat_map(|group| list(group, "age"));
    let recipients = alone.filter_map(|key| key.get("recipient")?.as_str());
    let native = recipients.filter(|key| key.starts_with("age1"));
    secrets.narrow_readers(native.map(str::to_owned).collect());
    let key = if groups.len() > 1 { shamir::combine(&shares) } else { shares.pop() };
    key.filter(|key| key.len() == KEY_BYTES)
        .ok_or_else(|| Diagnostic::error("its data key is damaged").help("restore the file"))
}

fn no_key(secrets: &Secrets, groups: &[&Node]) -> Diagnostic {
    let keys = |kind| groups.iter().flat_map(move |group| list(group, kind));
    let recipients: Vec<&str> =
        keys("age").filter_map(|it| it.get("recipient")?.as_str()).collect();
    let others = OTHER_KINDS.iter().filter(|(kind, _)| keys(kind).next().is_some());
    let others: Vec<&str> = others.map(|(_, name)| *name).collect();

    let mut causes = Vec::new();
    if !recipients.is_empty() {
        causes.push(format!("no age key was found for {}", recipients.join(" or ")));
        causes.extend(secrets.keyring.faults().cloned());
    }
    if !others.is_empty() {
        causes.push(format!("{} keys are not supported", others.join(" and ")));
    }
    if causes.is_empty() {
        causes.push("it names no key".to_owned());
    }
    Diagnostic::error(causes.join("; ")).help(if recipients.is_empty() {
        "add an age recipient with `sops rotate --in-place --add-age`"
    } else {
        "put the key in ~/.config/sops/age/keys.txt, or set SOPS_AGE_KEY_FILE"
    })
}

fn list<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).and_then(Node::as_sequence).unwrap_or_default()
}
