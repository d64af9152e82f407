//! Renders the same templates with caulk and with helm.

use std::fs;
use std::process::Command;

use caulk_base::{Limits, Source};
use caulk_e2e::{Helm, repo_file, tool};
use caulk_template::{MissingKey, Options, Value, render_bytes};

/// After so many, it is clear enough that the two disagree.
const MOST_DISAGREEMENTS: usize = 25;

type Outcome = Result<String, String>;

pub(crate) fn fixture(name: &str) -> String {
    fs::read_to_string(repo_file(&format!("e2e/tests/templates/{name}"))).unwrap()
}

/// The templates that caulk renders go to helm in one chart. A failure ends a run of helm, so
/// those that caulk refuses take a run each, and only the first `most_refusals` are checked.
pub(crate) fn assert_agreement(templates: &[String], most_refusals: usize) {
    let data = fixture("data.yaml");
    let outcomes = templates.iter().map(|template| (template.as_str(), caulk(template, &data)));
    let (mut rendered, refused): (Vec<_>, Vec<_>) = outcomes.partition(|(_, ours)| ours.is_ok());
    let mut disagreements = Vec::new();
    let mut compare = |(template, ours): &(&str, Outcome), theirs: Outcome| {
        if ours.as_ref().ok() != theirs.as_ref().ok() {
            disagreements.push(format!("{template}\n  caulk: {ours:?}\n  helm:  {theirs:?}"));
        }
    };
    for case in refused.iter().take(most_refusals) {
        compare(case, helm(&[case.0], &data).map(|mut outputs| outputs.remove(0)));
    }
    for _ in 0..MOST_DISAGREEMENTS {
        match helm(&rendered.iter().map(|case| case.0).collect::<Vec<_>>(), &data) {
            Ok(outputs) => {
                assert_eq!(outputs.len(), rendered.len());
                rendered.iter().zip(outputs).for_each(|(case, output)| compare(case, Ok(output)));
                break;
            }
            Err(message) => compare(&rendered.remove(culprit(&message)), Err(message)),
        }
    }
    let (checked, refused) = (refused.len().min(most_refusals), refused.len());
    println!("{} rendered; {refused} refused, of which {checked} were checked", rendered.len());
    assert!(
        disagreements.is_empty(),
        "{} differ:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
    assert!(rendered.len() * 2 > templates.len(), "most of these templates only fail");
}

fn caulk(template: &str, data: &str) -> Outcome {
    let documents = caulk_yaml::parse(&Source::new("data.yaml", data), &Limits::default()).unwrap();
    let options = Options { missing_key: MissingKey::Zero, ..Options::default() };
    let data = Value::from_node_as_json(&documents[0]);
    let output = render_bytes(&Source::new("case", template), &data, &options);
    output.map(|bytes| bytes.escape_ascii().to_string()).map_err(|error| error.to_string())
}

/// Each output travels in hexadecimal, since helm prints only YAML and drops `<no value>`.
fn helm(templates: &[&str], data: &str) -> Result<Vec<String>, String> {
    let chart = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(chart.path().join(name), text).unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    write("Chart.yaml", "{apiVersion: v2, name: judge, version: 1.0.0}");
    write("data.yaml", data);
    for (number, template) in templates.iter().enumerate() {
        write(&format!("templates/_case{number}.tpl"), template);
    }
    let all = r#"{{ $data := .Files.Get "data.yaml" }}{{ range until COUNT }}
case{{ . }}: "{{ include (printf "judge/templates/_case%d.tpl" .) (fromYaml $data) | printf "%x" }}"
{{- end }}"#;
    write("templates/all.yaml", &all.replace("COUNT", &templates.len().to_string()));

    let mut helm = Command::new(tool(Helm::V4.tool()));
    helm.arg("template").arg(chart.path()).env_clear().env("HOME", chart.path()).env("TZ", "UTC");
    let output = helm.output().unwrap();
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            message.contains("judge/templates/"),
            "helm failed outside the templates: {message}"
        );
        return Err(message);
    }
    let lines = String::from_utf8(output.stdout).unwrap();
    let encoded = lines.lines().filter_map(|line| line.split('"').nth(1));
    Ok(encoded.map(|digits| hex::decode(digits).unwrap().escape_ascii().to_string()).collect())
}

/// The number of the template that helm's message blames.
fn culprit(message: &str) -> usize {
    let number = |after: &str| after.split_once(".tpl")?.0.parse().ok();
    message.split("_case").find_map(number).unwrap_or_else(|| panic!("{message}"))
}
