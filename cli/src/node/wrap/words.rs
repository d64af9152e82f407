//! A command line of helm's or kubectl's, read as their flag library reads it.

#[derive(Clone, Debug, PartialEq, Eq)]
enum Word {
    Plain(String),
    /// A flag that takes a value, under a name such as `-f` or `--filename`.
    Valued(String, String),
    /// Any other flag, with what follows its `=`. If it takes the next word, that is plain.
    Switch(String, Option<String>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Words {
    words: Vec<Word>,
    /// All from `--` on.
    rest: Vec<String>,
}

impl Words {
    /// `valued` lists the flags that take a value, with spaces between them.
    pub(super) fn parse(given: &[String], valued: &str) -> Self {
        let is_valued = |name: &str| valued.split_whitespace().any(|it| it == name);
        let mut parsed = Self::default();
        let mut given = given.iter().cloned();
        while let Some(mut word) = given.next() {
            if word == "--" {
                parsed.rest = [word].into_iter().chain(given).collect();
                break;
            }
            if word == "-" || !word.starts_with('-') {
                parsed.words.push(Word::Plain(word));
                continue;
            }
            // One word may hold several short flags, and the value of the last.
            let (name, value) = loop {
                let (name, after) = match word.strip_prefix("--") {
                    Some(_) => word.split_at(word.find('=').unwrap_or(word.len())),
                    None => word.split_at(word.ceil_char_boundary(2)),
                };
                if after.is_empty() || after.starts_with('=') || is_valued(name) {
                    let value =
                        (!after.is_empty()).then(|| after.strip_prefix('=').unwrap_or(after));
                    break (name.to_owned(), value.map(str::to_owned));
                }
                parsed.words.push(Word::Switch(name.to_owned(), None));
                word = format!("-{after}");
            };
            let valued = is_valued(&name).then(|| value.clone().or_else(|| given.next()));
            parsed.words.push(match valued.flatten() {
                Some(value) => Word::Valued(name, value),
                None => Word::Switch(name, value),
            });
        }
        parsed
    }

    /// The subcommand and its operands.
    pub(super) fn plain(&self) -> Vec<&str> {
        let plain = self.words.iter().filter_map(|word| match word {
            Word::Plain(text) => Some(text.as_str()),
            _ => None,
        });
        plain.collect()
    }

    pub(super) fn plain_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.words.iter_mut().filter_map(|word| match word {
            Word::Plain(text) => Some(text),
            _ => None,
        })
    }

    pub(super) fn values(&self, names: &[&str]) -> Vec<String> {
        self.clone().values_mut(names).map(std::mem::take).collect()
    }

    pub(super) fn values_mut(&mut self, names: &[&str]) -> impl Iterator<Item = &mut String> {
        self.words.iter_mut().filter_map(|word| match word {
            Word::Valued(name, value) if names.contains(&name.as_str()) => Some(value),
            _ => None,
        })
    }

    /// Whether one of these switches is on. `--dry-run=none` is off.
    pub(super) fn is_on(&self, names: &[&str]) -> bool {
        let last = self.words.iter().rev().find_map(|word| match word {
            Word::Switch(name, value) if names.contains(&name.as_str()) => Some(value.as_deref()),
            _ => None,
        });
        last.is_some_and(|value| !matches!(value, Some("false" | "none")))
    }

    /// Takes these flags out.
    pub(super) fn take(&mut self, names: &[&str]) -> Self {
        let is_named = |word: &mut Word| match word {
            Word::Valued(name, _) | Word::Switch(name, _) => names.contains(&name.as_str()),
            Word::Plain(_) => false,
        };
        Self { words: self.words.extract_if(.., is_named).collect(), rest: Vec::new() }
    }

    pub(super) fn add(&mut self, name: &str, value: impl Into<String>) {
        self.words.push(Word::Valued(name.to_owned(), value.into()));
    }

    pub(super) fn to_vec(&self) -> Vec<String> {
        let spelt = self.words.iter().cloned().flat_map(|word| match word {
            Word::Plain(text) | Word::Switch(text, None) => vec![text],
            Word::Valued(name, value) if !name.starts_with("--") => vec![name, value],
            Word::Valued(name, value) | Word::Switch(name, Some(value)) => {
                vec![format!("{name}={value}")]
            }
        });
        spelt.chain(self.rest.iter().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Words {
        Words::parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>(), "-f --filename -n")
    }

    #[test]
    fn every_spelling_of_a_flag_gives_its_value() {
        let words =
            parse("-n apply create -f a -fb -f=c -Rf d --filename e --filename=f=g -f - -- -f h");
        assert_eq!(words.plain(), ["create"]);
        assert_eq!(words.values(&["-f", "--filename"]), ["a", "b", "c", "d", "e", "f=g", "-"]);
        assert!(words.is_on(&["-R"]));
    }

    #[test]
    fn what_is_not_taken_keeps_its_order_and_its_meaning() {
        let mut words = parse("apply -Rfa --other value -n  --dry-run=none -é -f -- x -- -f y");
        assert_eq!(words.take(&["-f", "-R"]).to_vec().join(" "), "-R -f a -f --");
        assert_eq!(words.to_vec().join(" "), "apply --other value -n  --dry-run=none -é x -- -f y");
        assert!(!words.is_on(&["--dry-run"]));
    }
}
