//! Kubernetes' expansion of `$(KEY)`, for one argument that no shell will see.

use super::{Remark, is_upper_case};
use crate::Env;

pub(super) fn expand(word: &str, env: &Env, remarks: &mut Vec<Remark>) -> String {
    let mut expanded = String::new();
    let mut rest = word;
    // This flag stops a run of unclosed `$(` from being searched again and again.
    let mut may_close = true;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let opened = after.strip_prefix('(').filter(|_| may_close);
        if let Some((name, tail)) = opened.and_then(|inside| inside.split_once(')')) {
            let value = env.get(name);
            if value.is_none() && is_upper_case(name) {
                remarks.push(Remark::Unknown(name.to_owned()));
            }
            expanded.push_str(&value.unwrap_or_else(|| format!("$({name})")));
            rest = tail;
        } else {
            may_close &= opened.is_none();
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::env;

    #[test]
    fn expansion_follows_the_rules_of_kubernetes() {
        let env = env(&["A=1", "REF=$(A)", "NONE=", "etcd-dir=/d", "L=x", "L=y"]);
        let cases = [
            ("<$(A)$(A)>", "<11>"),
            ("$(REF)", "$(A)"),
            ("a$(NONE)b", "ab"),
            ("$(etcd-dir) $(L)", "/d x,y"),
            ("$(NOPE) $()", "$(NOPE) $()"),
            ("$$(A) $$$(A) $$$$(A)", "$(A) $1 $$(A)"),
            ("$$(NOPE) $$ $", "$(NOPE) $ $"),
            ("$A ${A} \\$(A)", "$A ${A} \\1"),
            ("$(A $$", "$(A $"),
            ("$(A))", "1)"),
            ("$(X$(A)) $(X$$)", "$(X$(A)) $(X$$)"),
        ];
        for (word, expected) in cases {
            assert_eq!(expand(word, &env, &mut Vec::new()), expected, "{word}");
        }
    }

    #[test]
    fn only_an_upper_case_unknown_is_remarked_on() {
        let mut remarks = Vec::new();
        expand("$(NOPE) $(pwd) $$(TEXT)", &Env::default(), &mut remarks);
        assert_eq!(remarks, [Remark::Unknown("NOPE".into())]);
    }
}
