//! The cases of `written.txt`, for what the generator does not reach.

use crate::judge::{Files, Verdict, compare};

#[test]
fn written_cases() {
    let mut reports = Vec::new();
    for case in include_str!("written.txt").split("\n=== ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        let text = format!("kustomization.yaml\n{body}");
        let files = text.split("\n--> ").map(|file| file.split_once('\n').unwrap_or((file, "")));
        let files: Files =
            files.map(|(name, text)| (format!("top/{name}"), format!("{text}\n"))).collect();
        match (compare(&files, ""), title.starts_with("refused")) {
            (Verdict::BothBuild, false) | (Verdict::BothRefuse, true) => {}
            (Verdict::Differ(report), _) => reports.push(format!("=== {title}\n{report}")),
            _ => reports.push(format!("=== {title}\nboth tools do the opposite of the title\n")),
        }
    }
    assert!(reports.is_empty(), "{} cases fail:\n{}", reports.len(), reports.concat());
}
