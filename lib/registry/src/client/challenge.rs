//! The `WWW-Authenticate` header, in which a registry says how to log in.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Challenge {
    Basic,
    /// A token comes from the URL `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
        scope: Option<String>,
    },
}

impl Challenge {
    /// Picks a challenge from the headers, and prefers a token to basic authentication.
    pub(super) fn choose<'a>(headers: impl Iterator<Item = &'a str>) -> Option<Self> {
        let offers: Vec<_> = headers.flat_map(offers).collect();
        let offer = |wanted: &str| offers.iter().find(|(scheme, _)| scheme == wanted);
        let bearer = offer("bearer").and_then(|(_, parameters)| {
            let [realm, service, scope] =
                ["realm", "service", "scope"].map(|name| parameters.get(name).cloned());
            Some(Self::Bearer { realm: realm?, service, scope })
        });
        bearer.or_else(|| offer("basic").map(|_| Self::Basic))
    }
}

/// Each scheme with its parameters. Names are in lower case.
fn offers(mut rest: &str) -> Vec<(String, BTreeMap<String, String>)> {
    let mut offers: Vec<(String, BTreeMap<String, String>)> = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return offers;
        }
        let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
        rest = after;
        match after.trim_start().strip_prefix('=') {
            None => offers.push((word.to_ascii_lowercase(), BTreeMap::new())),
            Some(text) => {
                let (value, after) = value(text.trim_start());
                rest = after;
                if let Some((_, parameters)) = offers.last_mut() {
                    parameters.insert(word.to_ascii_lowercase(), value);
                }
            }
        }
    }
}

/// A bare or quoted value, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find([' ', ',']).unwrap_or(text.len()));
        return (value.to_owned(), rest);
    };
    let mut value = String::new();
    let mut characters = quoted.chars();
    loop {
        match characters.next() {
            None | Some('"') => return (value, characters.as_str()),
            Some('\\') => value.extend(characters.next()),
            Some(character) => value.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn choose(header: &str) -> Option<Challenge> {
        Challenge::choose([header].into_iter())
    }

    #[test]
    fn a_token_is_preferred_and_commas_may_be_quoted() {
        let header =
            r#"Basic realm="x", BEARER Realm = "https://a/t",scope="repository:a:pull,push""#;
        let scope = Some("repository:a:pull,push".to_owned());
        let expected = Challenge::Bearer { realm: "https://a/t".to_owned(), service: None, scope };
        assert_eq!(choose(header), Some(expected));
        assert_eq!(choose("Negotiate abc==, basic"), Some(Challenge::Basic));
        assert_eq!(choose("Bearer"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_quoted_realm_reads_back_whatever_follows(realm in "[a,= \"\\\\é]{0,8}", noise in "[a,= \"\\\\é]{0,12}") {
            let quoted = realm.replace('\\', "\\\\").replace('"', "\\\"");
            let expected = Challenge::Bearer { realm, service: None, scope: None };
            prop_assert_eq!(choose(&format!("Bearer realm=\"{quoted}\",{noise}")), Some(expected));
        }
    }
}
