//! `launch.helm`, in words that helm 3 and 4 both understand.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::HelmLaunch;
use caulk_yaml::Node;

use super::names;
use super::words::{argument, argv_line, as_csv, words};
use crate::files::Folder;
use crate::{Effect, Line, Release, Upgrade};

pub(super) fn line(
    launch: &HelmLaunch,
    app: &App,
    folder: &Folder<'_>,
) -> Result<Line, Diagnostic> {
    let given_name = launch.chart_name.as_ref().filter(|name| !name.is_empty());
    let name = given_name.map_or(&app.name, |name| &name.value);
    names::release(name).map_err(|error| {
        error
            .at(given_name.and_then(|name| name.span.as_ref()))
            .help("name the release in launch.helm.chartName")
    })?;
    let namespace = names::namespace(launch.namespace.as_ref())?;

    // Without --reset-values, helm would keep values that the Clusterfile no longer gives.
    let chart = argument(folder, &chart(name, folder)?);
    let mut words =
        words(["helm", "upgrade", name, &chart, "--install", "--reset-values"], namespace);
    let flags = [
        ("--create-namespace", launch.create_namespace),
        ("--no-hooks", launch.disable_hooks),
        ("--skip-crds", launch.skip_crds),
        ("--wait", launch.wait),
    ];
    words.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned()));
    // Go writes a timeout that is not set as 0.
    let timeout = launch.timeout.filter(|timeout| !std::time::Duration::from(*timeout).is_zero());
    words.extend(timeout.map(|timeout| format!("--timeout={timeout}")));
    for file in &launch.value_files {
        let file = value_file(file, folder).map_err(|error| error.at(file.span.as_ref()))?;
        words.extend(["--values".to_owned(), as_csv(file)]);
    }
    let values = launch.values.trim_end_matches('\n');
    if !values.is_empty() {
        caulk_template::set_value(&mut Node::mapping::<&str>([]), values)
            .map_err(|error| error.context("launch.helm.values"))?;
        words.extend(["--set".to_owned(), values.to_owned()]);
    }
    let release = Release { name: name.clone(), namespace: namespace.cloned() };
    let creates = vec![(&release).into()];
    let upgrade = Upgrade { release, chart, for_helm3: words.clone(), for_helm4: words.clone() };
    Ok(Line { creates, effect: Effect::Upgrade(Box::new(upgrade)), ..argv_line(words) })
}

/// The app's folder itself, or else the one chart or packed chart directly in it.
fn chart(release: &str, folder: &Folder<'_>) -> Result<RelPath, Diagnostic> {
    let as_chart = |path: RelPath| match path.file_name() {
        "Chart.yaml" => path.parent(),
        name => name.ends_with(".tgz").then_some(path),
    };
    let mut charts: Vec<RelPath> = folder.paths().into_iter().filter_map(as_chart).collect();
    if charts.contains(&folder.root) {
        return Ok(folder.root.clone());
    }
    charts.retain(|chart| chart.parent().as_ref() == Some(&folder.root));
    if charts.len() > 1 {
        charts.retain(|chart| chart.file_name() == release);
    }
    charts.pop().ok_or_else(|| {
        Diagnostic::error("its folder holds no one chart for helm to install").help(
            "it needs a Chart.yaml, or a single chart folder or .tgz, or one named as chartName is",
        )
    })
}

fn value_file(file: &str, folder: &Folder<'_>) -> Result<String, Diagnostic> {
    if ["http://", "https://"].iter().any(|scheme| file.starts_with(scheme)) {
        return Ok(file.to_owned());
    }
    let path = folder.root.join(&file.parse()?);
    folder.documents(&path)?;
    Ok(argument(folder, &path))
}
