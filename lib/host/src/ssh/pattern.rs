//! The host patterns of `ssh_config` and `known_hosts`.

/// Whether a pattern matches, and none that starts with `!` does.
pub(super) fn list_matches<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let name = name.to_lowercase();
    let mut matched = false;
    for pattern in patterns.into_iter().map(str::to_lowercase) {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded, &name) => return false,
            Some(_) => {}
            None => matched |= matches(&pattern, &name),
        }
    }
    matched
}

/// Only `*` and `?` are special: `[host]:22` is a name here, where a glob would see a class.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.as_bytes();
    let name = name.as_bytes();
    let mut in_pattern = 0;
    let mut in_name = 0;
    let mut last_star = None;
    while in_name < name.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_name));
            }
            (Some(&byte), _) if byte == b'?' || byte == name[in_name] => {
                in_pattern += 1;
                in_name += 1;
            }
            (_, Some((after_star, swallowed))) => {
                in_pattern = after_star;
                in_name = swallowed + 1;
                last_star = Some((in_pattern, in_name));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&byte| byte == b'*')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match (pattern, name) {
            ([b'*', rest @ ..], _) => (0..=name.len()).any(|at| by_definition(rest, &name[at..])),
            ([wanted, rest @ ..], [byte, tail @ ..]) => {
                (wanted == byte || *wanted == b'?') && by_definition(rest, tail)
            }
            _ => pattern.is_empty() && name.is_empty(),
        }
    }

    #[test]
    fn an_exclusion_beats_a_match_and_is_none_itself() {
        assert!(list_matches(["!a", "[B]:*"], "[b]:22"));
        assert!(!list_matches(["*", "!a"], "A"));
        assert!(!list_matches(["!a"], "b"));
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn matching_agrees_with_its_definition(pattern in "[ab*?]{0,6}", name in "[ab]{0,6}") {
            prop_assert_eq!(matches(&pattern, &name), by_definition(pattern.as_bytes(), name.as_bytes()));
        }
    }
}
