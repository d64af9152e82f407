//! What the README and the manual show is true.

mod commands;
mod links;
mod page;

use std::fs;

use self::page::Page;
use crate::operator::{Operator, in_project};

#[test]
fn the_readmes_first_command_prints_what_it_shows() {
    let readme = Page::read("README.md");
    let operator = Operator::new();
    operator
        .write("examples/hello/Kubefile", fs::read(in_project("examples/hello/Kubefile")).unwrap());
    let commands: Vec<&str> = readme.blocks("sh").next().unwrap().split("&&").collect();
    assert_eq!(commands.len(), 2);
    for command in commands {
        let (_, arguments) = command.split_once(" -- ").unwrap();
        let arguments: Vec<&str> =
            arguments.split_whitespace().map(|word| word.trim_matches('\'')).collect();
        assert_eq!(operator.run(&arguments), readme.blocks("text").next().unwrap());
    }
}

/// The Kubernetes suite holds the tutorial's screens to a real cluster's.
#[test]
fn the_readmes_plan_and_run_are_the_tutorials() {
    let (readme, tutorial) = (Page::read("README.md"), Page::read("docs/tutorial.md"));
    let mut screens = tutorial.blocks("text").flat_map(str::lines);
    let shown = readme.blocks("console").next().unwrap().lines();
    for line in shown.filter(|line| !["", "…"].contains(line)) {
        let is_in_tutorial = match line.strip_prefix("$ ") {
            Some(command) => tutorial.blocks("sh").any(|block| block.trim() == command),
            None => screens.any(|it| it == line),
        };
        assert!(is_in_tutorial, "the tutorial lacks: {line}");
    }
}

#[test]
fn the_clusterfiles_that_are_shown_load_without_a_warning() {
    let operator = Operator::new();
    let mut checked = 0;
    for page in Page::all() {
        for file in page.blocks("yaml").filter(|it| it.starts_with("apiVersion: caulk/v1")) {
            operator.write("Clusterfile", file);
            let outcome = operator.try_run(&["config", "-f", "Clusterfile"]);
            let path = page.path.display();
            assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""), "{path}");
            checked += 1;
        }
    }
    assert!(checked >= 3, "only {checked} Clusterfiles were found");
}
