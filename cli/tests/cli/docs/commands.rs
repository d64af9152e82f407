//! Every command and flag that the manual names exists in the binary.
//!
//! No command of a page is run. The binary is only asked for its help.

use std::collections::{BTreeMap, BTreeSet};

use super::page::Page;
use crate::operator::Operator;

/// The flags that the manual names with no command, and that are not caulk's, by whose they are.
const OTHERS_FLAGS: &[(&str, &str)] = &[
    ("a Kubefile", "--chmod --chown --from --link"),
    ("a Pod in an example", "--engine-image --reloader"),
    ("helm", "--atomic --force-conflicts"),
    ("helm-diff", "--disable-validation --normalize-manifests --three-way-merge"),
    ("helm-diff, refused", "--find-renames --show-secrets-decoded"),
    ("sealos, refused", "--compression-format --compression-level --sign-by"),
    ("sealos, refused", "--decryption-key --encryption-key"),
    ("the API server", "--anonymous-auth --profiling --service-account-extend-token-expiration"),
    ("the controller manager", "--terminated-pod-gc-threshold"),
    ("the kubelet", "--container-runtime --hostname-override"),
];

/// The commands that the help lists, each by its words, such as `bundle create`.
struct Grammar {
    operator: Operator,
    commands: BTreeMap<String, Help>,
}

struct Help {
    text: String,
    subcommands: Vec<String>,
    flags: BTreeSet<String>,
}

impl Help {
    /// None if the binary has no such command.
    fn of(operator: &Operator, command: &str) -> Option<Self> {
        let words: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let outcome = operator.try_run(&words);
        let text = (outcome.code == Some(0)).then_some(outcome.stdout)?;
        let listed = text.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let subcommands = names.filter(|it| !["", "help"].contains(it)).map(String::from).collect();
        // A description may mention any flag, so only the column before it counts.
        let definitions = text.lines().filter_map(|line| {
            let line = line.strip_prefix("      ").or(line.strip_prefix("  "))?;
            line.starts_with('-').then(|| line.split("  ").next())?
        });
        let words = definitions.flat_map(|it| it.split([' ', ',', '[', '.']));
        let flags = words.filter_map(flag_in).map(String::from).collect();
        Some(Self { text, subcommands, flags })
    }
}

impl Grammar {
    fn of_binary() -> Self {
        let (operator, mut commands) = (Operator::new(), BTreeMap::new());
        let mut pending = vec![String::new()];
        while let Some(command) = pending.pop() {
            let help = Help::of(&operator, &command).expect("the help of a listed command");
            pending.extend(help.subcommands.iter().map(|name| below(&command, name)));
            commands.insert(command, help);
        }
        Self { operator, commands }
    }

    /// The help leaves out aliases and hidden flags, so the parser is asked about those. With a
    /// value and `--help` after it, a flag ends in the help or in a complaint about that value.
    fn takes(&self, command: &str, flag: &str) -> bool {
        if self.commands.get(command).is_some_and(|help| help.flags.contains(flag)) {
            return true;
        }
        let given = format!("{flag}=1");
        let words: Vec<_> = command.split_whitespace().chain([given.as_str(), "--help"]).collect();
        let outcome = self.operator.try_run(&words);
        outcome.code == Some(0)
            || ["unexpected value", "invalid value"].iter().any(|it| outcome.stderr.contains(it))
    }

    /// The first of `words` that is no command or flag, where they follow `caulk PARENT`.
    fn unknown_word<'a>(&self, parent: &str, words: &[&'a str]) -> Option<&'a str> {
        let mut command = parent.to_owned();
        let mut words = words.iter().copied().take_while(|word| *word != "--").peekable();
        while self.commands.get(&command).is_some_and(|help| !help.subcommands.is_empty())
            && let Some(name) = words.next_if(|word| word.starts_with(char::is_lowercase))
        {
            command = below(&command, name);
            if !self.commands.contains_key(&command) && Help::of(&self.operator, &command).is_none()
            {
                return Some(name);
            }
        }
        words.filter_map(flag_in).find(|flag| !self.takes(&command, flag))
    }

    /// The commands in a shell line that name something which caulk lacks.
    fn faults_of_line(&self, line: &str) -> Vec<String> {
        let line = line.split(" #").next().unwrap_or_default();
        let mut faults = Vec::new();
        for command in line.split(['|', '&', ';', '>']) {
            let words: Vec<_> = command.split_whitespace().collect();
            let at = words.iter().position(|it| ["caulk", "./caulk"].contains(it));
            // To cargo, `caulk` is the name of a package.
            let Some(at) = at.filter(|_| words[0] != "cargo") else {
                continue;
            };
            if let Some(word) = self.unknown_word("", &words[at + 1..]) {
                faults.push(format!("`{word}` in `{}`", command.trim()));
            }
        }
        faults
    }

    /// Prose also names a flag alone, as `--yes`, or after the end of a command, as `diff --context`.
    fn knows_fragment(&self, span: &str) -> bool {
        let words: Vec<_> = span.split_whitespace().collect();
        let Some(&first) = words.first() else { return true };
        if let Some(flag) = flag_in(first) {
            return OTHERS_FLAGS.iter().any(|(_, flags)| flags.split(' ').any(|it| it == flag))
                || self.commands.values().any(|help| help.flags.contains(flag));
        }
        let has_first = |(_, help): &(_, &Help)| help.subcommands.iter().any(|it| it == first);
        let mut parents = self.commands.iter().filter(has_first).peekable();
        !words.iter().any(|word| flag_in(word).is_some())
            || parents.peek().is_none()
            || parents.any(|(parent, _)| self.unknown_word(parent, &words).is_none())
    }

    fn faults(&self, page: &Page) -> Vec<String> {
        let prompts = page.blocks("console").flat_map(str::lines);
        let scripts: Vec<_> = page.blocks("sh").map(|it| it.replace("\\\n", " ")).collect();
        let lines = (scripts.iter().flat_map(|script| script.lines()))
            .chain(prompts.filter_map(|line| line.strip_prefix("$ ")))
            .chain(page.spans.iter().map(String::as_str).filter(|it| it.starts_with("caulk ")));
        let mut faults: Vec<_> = lines.flat_map(|line| self.faults_of_line(line)).collect();
        let fragments = page.spans.iter().filter(|span| !self.knows_fragment(span));
        faults.extend(fragments.map(|span| format!("`{span}`")));
        faults
    }
}

fn below(command: &str, name: &str) -> String {
    format!("{command} {name}").trim().to_owned()
}

/// The flag in a word such as `-f`, `[--yes]` or `--format=oci`. `--helm-…` stands for several.
fn flag_in(word: &str) -> Option<&str> {
    let flag = word.trim_start_matches('[').split(['=', '[', ']']).next()?;
    let name = flag.strip_prefix("--").or(flag.strip_prefix('-').filter(|it| it.len() == 1))?;
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    is_name.then_some(flag)
}

#[test]
fn every_command_and_flag_in_the_manual_exists() {
    let grammar = Grammar::of_binary();
    let mut faults = Vec::new();
    for page in Page::all() {
        let found = grammar.faults(&page).into_iter();
        faults.extend(found.map(|fault| format!("{}: {fault}", page.path.display())));
    }
    assert!(faults.is_empty(), "caulk has no such command or flag:\n{}", faults.join("\n"));
}

#[test]
fn a_command_or_flag_that_caulk_lacks_is_found() {
    let text = "```sh\n\
        caulk bundle create --sign k | ssh gate caulk apply --sign k   # not --this\n\
        caulk exec -- ls --all && ./caulk bundle open\n\
        ```\n\
        `caulk deploy`, `caulk join --nodes A`, `run --single`, `plan --split 1G`, `--yes`, `--yse`";
    let faults = [
        "`--sign` in `ssh gate caulk apply --sign k`",
        "`open` in `./caulk bundle open`",
        "`deploy` in `caulk deploy`",
        "`plan --split 1G`",
        "`--yse`",
    ];
    assert_eq!(Grammar::of_binary().faults(&Page::parse("a.md", text)), faults);
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let mut commands = Grammar::of_binary().commands;
    commands.retain(|_, help| help.subcommands.is_empty());
    assert!(commands.len() >= 20, "only {} commands were found", commands.len());
    for (command, help) in commands {
        let (_, examples) = help.text.split_once("Example").unwrap_or_default();
        assert!(examples.contains(&format!("caulk {command}")), "{command}");
    }
}
