//! What the README and the docs show is true.

use std::fs;

use crate::operator::{Operator, in_project};

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_readmes_first_command_prints_what_it_shows() {
    let readme = fs::read_to_string(in_project("README.md")).unwrap();
    let operator = Operator::new();
    operator
        .write("examples/hello/Kubefile", fs::read(in_project("examples/hello/Kubefile")).unwrap());
    let commands: Vec<&str> = blocks(&readme, "sh").next().unwrap().split("&&").collect();
    assert_eq!(commands.len(), 2);
    for command in commands {
        let (_, arguments) = command.split_once(" -- ").unwrap();
        let arguments: Vec<&str> =
            arguments.split_whitespace().map(|word| word.trim_matches('\'')).collect();
        assert_eq!(operator.run(&arguments), blocks(&readme, "text").next().unwrap());
    }
}

#[test]
fn the_clusterfiles_that_are_shown_load_without_a_warning() {
    let operator = Operator::new();
    for page in ["docs/guides/install.md", "docs/reference/clusterfile.md"] {
        let text = fs::read_to_string(in_project(page)).unwrap();
        operator.write("Clusterfile", blocks(&text, "yaml").next().unwrap());
        let outcome = operator.try_run(&["config", "-f", "Clusterfile"]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""), "{page}");
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let operator = Operator::new();
    let mut pending = vec![Vec::<String>::new()];
    let mut checked = 0;
    while let Some(words) = pending.pop() {
        let help =
            operator.run(&words.iter().map(String::as_str).chain(["--help"]).collect::<Vec<_>>());
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names: Vec<&str> =
            listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
        if names.is_empty() {
            let (_, examples) = help.split_once("Example").unwrap_or_default();
            assert!(examples.contains(&format!("caulk {}", words.join(" "))), "{words:?}");
            checked += 1;
        }
        let commands = names.into_iter().filter(|name| !["", "help"].contains(name));
        pending.extend(commands.map(|name| [words.as_slice(), &[name.to_owned()]].concat()));
    }
    assert!(checked >= 20, "only {checked} commands were found");
}
