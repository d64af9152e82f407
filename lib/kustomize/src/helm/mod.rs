//! Objects from helm charts.

mod values;

use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, RelPath, Source};
use caulk_fetch::Url;
use caulk_helm::{Call, Helm, HelmError};
use caulk_yaml::{Node, parse_allowing_repeats};

use crate::files::Root;
use crate::model::{HelmChart, HelmGlobals};
use crate::{HelmOptions, Result, clean_path};

pub(crate) const DEFAULT_HOME: &str = "charts";

/// Renders one chart, and gives its documents.
pub(crate) fn inflate(
    root: &Root<'_>,
    globals: &HelmGlobals,
    chart: &HelmChart,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    let options = root.options.helm.as_ref().ok_or_else(|| {
        Diagnostic::error(format!("rendering the chart {} runs helm, which is off", chart.name))
            .help("build with --enable-helm")
    })?;
    check(chart)?;
    let scratch = tempfile::tempdir().map_err(Diagnostic::from_io)?;
    let helm = Helm::new(&options.command);
    helm.version()?;
    let inflater = Inflater { root, globals, chart, options, helm, scratch: scratch.path() };
    let text = inflater.render().map_err(|error| error.context(format!("chart {}", chart.name)))?;
    let source = Source::decode(format!("the output of chart {}", chart.name), text.as_bytes())?;
    Ok(parse_allowing_repeats(&source, &root.options.limits, warnings)?)
}

fn check(chart: &HelmChart) -> Result<()> {
    if chart.name.is_empty() {
        return Err(Diagnostic::error("a helm chart has no `name`"));
    }
    match [&chart.name, &chart.release_name].into_iter().find(|name| name.starts_with('-')) {
        Some(name) => Err(Diagnostic::error(format!("`{name}` cannot name a chart or a release"))
            .help("helm would take it for a flag")),
        None => Ok(()),
    }
}

struct Inflater<'a> {
    root: &'a Root<'a>,
    globals: &'a HelmGlobals,
    chart: &'a HelmChart,
    options: &'a HelmOptions,
    helm: Helm,
    /// A temporary folder, which is removed once the chart is rendered.
    scratch: &'a Path,
}

impl Inflater<'_> {
    fn render(&self) -> Result<String> {
        let Self { root, chart, options, .. } = self;
        let folder = self.find_or_pull()?;
        caulk_base::input::note_folder(&folder);
        let release = Some(&*chart.release_name).filter(|name| !name.is_empty());
        let mut call = self.call("template").arg(release.unwrap_or("--generate-name")).arg(&folder);
        let kube_version = Some(&chart.kube_version).filter(|version| !version.is_empty());
        let api_versions =
            if chart.api_versions.is_empty() { &options.api_versions } else { &chart.api_versions };
        let valued = [("--namespace", &chart.namespace), ("--name-template", &chart.name_template)]
            .into_iter()
            .chain(api_versions.iter().map(|version| ("--api-versions", version)))
            .chain(kube_version.or(options.kube_version.as_ref()).map(|it| ("--kube-version", it)));
        for (flag, value) in valued.filter(|(_, value)| !value.is_empty()) {
            call = call.args([flag, value]);
        }

        let first = values::first_file(chart, root.options, || self.own_values(&folder))?;
        let more = chart.additional_values_files.iter().map(|file| root.read(file));
        for (index, content) in [Ok(first)].into_iter().chain(more).enumerate() {
            let file = self.scratch.join(format!("values-{index}.yaml"));
            fs_err::write(&file, content?).map_err(Diagnostic::from_io)?;
            call = call.arg("-f").arg(file);
        }

        let debug = chart.debug || options.debug;
        let switches = [
            ("--include-crds", chart.include_crds),
            ("--skip-tests", chart.skip_tests),
            ("--no-hooks", chart.skip_hooks),
            ("--debug", debug),
            ("--devel", chart.devel),
        ];
        match self.helm.run(&call.args(switches.iter().filter(|it| it.1).map(|it| it.0))) {
            Ok(output) => Ok(output.stdout),
            Err(HelmError::Failed { output, .. }) if debug => Err(Diagnostic::error(format!(
                "{}\nhelm rendered:\n{}",
                output.stderr.trim_end(),
                output.stdout
            ))),
            Err(error) => Err(error.into()),
        }
    }

    /// `valuesFile`, or else the chart's own values, and its name.
    fn own_values(&self, folder: &Path) -> Result<(String, Vec<u8>)> {
        let file = match self.chart.values_file.as_str() {
            "" => folder.join("values.yaml").to_string_lossy().into_owned(),
            given => given.to_owned(),
        };
        let is_pulled_aside = Path::new(&file).starts_with(self.scratch);
        let content = if is_pulled_aside {
            fs_err::read(&file).map_err(Diagnostic::from_io)
        } else {
            self.root.read(&file)
        };
        Ok((self.root.name(&file), content?))
    }

    /// The chart's folder. As in kustomize, a pulled chart stays in the chart home, where later
    /// builds find it.
    fn find_or_pull(&self) -> Result<PathBuf> {
        let Self { root, chart, .. } = self;
        let HelmChart { name, version, repo, .. } = chart;
        let home = Some(&*self.globals.chart_home).filter(|home| !home.is_empty());
        let home = clean_path(&root.folder.join(home.unwrap_or(DEFAULT_HOME)));
        let is_versioned = !version.is_empty() && !repo.is_empty();
        let place = if is_versioned { format!("{name}-{version}/{name}") } else { name.clone() };
        let folder = clean_path(&home.join(&place));
        let shown = root.name(&folder.to_string_lossy());
        match (root.files.resolve(&folder).is_ok(), root.files.is_disk()) {
            (true, true) => return Ok(folder),
            (true, false) => {
                return Err(Diagnostic::error(format!(
                    "helm cannot read {shown}: it is not on disk"
                )));
            }
            _ if repo.is_empty() => {
                return Err(Diagnostic::error(format!("{shown} does not exist"))
                    .help("put the chart there, or give its `repo`"));
            }
            _ => {}
        }
        let place: RelPath = place.parse()?;
        if self.is_out_of_reach() {
            return Err(Diagnostic::error(format!("{shown} does not exist, and caulk is offline"))
                .help(
                    "build once where the chart's repository can be reached, and keep that folder",
                ));
        }
        // A checkout belongs to the cache, and is never changed.
        let is_ours = root.files.is_disk() && root.checkout.is_none();
        let folder = place.under(if is_ours { &home } else { self.scratch });
        self.pull(&folder)?;
        Ok(folder)
    }

    fn is_out_of_reach(&self) -> bool {
        let url = self.chart.repo.replacen("oci://", "https://", 1).parse::<Url>();
        let remotes = self.root.options.remotes.as_ref();
        remotes.is_none_or(|it| it.cache.is_offline() && !url.is_ok_and(|url| url.is_loopback()))
    }

    /// Pulls into a temporary folder first, since a later build would take half a chart for a whole
    /// one.
    fn pull(&self, folder: &Path) -> Result<()> {
        let HelmChart { name, version, repo, devel, .. } = self.chart;
        let parent = folder.parent().unwrap_or(folder);
        fs_err::create_dir_all(parent).map_err(Diagnostic::from_io)?;
        let staging = tempfile::tempdir_in(parent).map_err(Diagnostic::from_io)?;
        let call = self.call("pull").args(["--untar", "--untardir"]).arg(staging.path());
        let call = match repo.starts_with("oci://") {
            true => call.arg(format!("{}/{name}", repo.trim_end_matches('/'))),
            false => call.args(["--repo", repo, name]),
        };
        let version = ["--version", version].into_iter().filter(|_| !version.is_empty());
        self.helm.run(&call.args(version).args(devel.then_some("--devel")))?;
        // Another build may have pulled it meanwhile.
        fs_err::rename(staging.path().join(name), folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(Diagnostic::from_io(error)) })
    }

    /// Without `configHome`, helm knows nothing of the user's repositories and plugins.
    fn call(&self, verb: &str) -> Call {
        let home = match self.globals.config_home.as_str() {
            "" => self.scratch.join("helm"),
            given => given.into(),
        };
        Call::new([verb])
            .env("HELM_CACHE_HOME", home.join(".cache"))
            .env("HELM_DATA_HOME", home.join(".data"))
            .env("HELM_CONFIG_HOME", home)
    }
}
