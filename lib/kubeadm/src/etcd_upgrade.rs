//! The ways from one version of etcd to another, by etcd's upgrade guides.

use crate::Version;

/// For each minor version of etcd 3, the patch from which it may be left, and the one that is advised.
const LEAST_PATCHES: [(u32, u32, u32); 2] = [(5, 20, 32), (6, 11, 11)];

/// Each holds the version that the members should run first.
#[derive(Debug, PartialEq, Eq)]
pub enum EtcdUpgrade {
    Safe,
    NotAdvised(String),
    Forbidden(String),
}

impl EtcdUpgrade {
    /// Each step of upgrades to these tags in turn, as the tag before it, its own, and its verdict.
    pub fn along<'a>(mut old: &'a str, tags: &[&'a str]) -> Vec<(&'a str, &'a str, Option<Self>)> {
        let numbers = |tag: &str| tag.parse::<Version>().ok().map(|it| it.numbers());
        let mut steps = Vec::new();
        for &new in tags {
            steps.push((old, new, Self::between(old, new)));
            if numbers(new).is_none() || numbers(old) <= numbers(new) {
                old = new;
            }
        }
        steps.dedup();
        steps
    }

    /// Takes the tags of images, such as `3.5.21-0`. kubeadm never takes etcd back, so that is safe.
    pub fn between(old: &str, new: &str) -> Option<Self> {
        let [old, new] = [old, new].map(|tag| tag.parse::<Version>().ok().map(|it| it.numbers()));
        let ((3, minor, patch), (3, new_minor, _)) = (old?, new?) else { return None };
        let row = LEAST_PATCHES.into_iter().find(|(known, ..)| *known == minor);
        let (_, least, advised) = row.unwrap_or_default();
        Some(match new_minor.saturating_sub(minor) {
            0 => Self::Safe,
            1 if patch >= advised => Self::Safe,
            1 if patch >= least => Self::NotAdvised(format!("3.{minor}.{advised}")),
            1 => Self::Forbidden(format!("3.{minor}.{advised}")),
            _ => Self::Forbidden(format!("3.{}", minor + 1)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::EtcdUpgrade::*;
    use super::*;

    #[test]
    fn each_step_of_a_route_starts_from_the_latest_etcd_so_far() {
        let last = |old, tags: &[&'static str]| EtcdUpgrade::along(old, tags).pop().unwrap();
        let forbidden = Some(Forbidden("3.5.32".into()));
        assert_eq!(last("3.5.15", &["3.5.16", "3.6.5"]), ("3.5.16", "3.6.5", forbidden));
        assert_eq!(last("3.5.15", &["3.5.32", "3.6.5"]), ("3.5.32", "3.6.5", Some(Safe)));
        assert_eq!(last("3.5.32", &["3.5.16", "3.6.5"]), ("3.5.32", "3.6.5", Some(Safe)));
        assert_eq!(last("", &["3.5.32", "3.6.5"]), ("3.5.32", "3.6.5", Some(Safe)));
    }

    #[test]
    fn a_minor_version_is_left_only_from_a_late_patch_and_for_the_next() {
        for (old, new, expected) in [
            ("3.5.16-0", "3.5.21-0", Some(Safe)),
            ("3.4.13-0", "3.5.0-0", Some(Safe)),
            ("3.5.19-0", "3.6.5-0", Some(Forbidden("3.5.32".into()))),
            ("3.5.21-0", "3.6.5-0", Some(NotAdvised("3.5.32".into()))),
            ("v3.5.32", "3.6.5-0", Some(Safe)),
            ("3.6.8-0", "3.7.0-0", Some(Forbidden("3.6.11".into()))),
            ("3.5.32-0", "3.7.0-0", Some(Forbidden("3.6".into()))),
            ("3.6.5-0", "3.5.21-0", Some(Safe)),
            ("latest", "3.6.5-0", None),
        ] {
            assert_eq!(EtcdUpgrade::between(old, new), expected, "{old} to {new}");
        }
    }
}
