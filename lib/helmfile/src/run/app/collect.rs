//! Puts the charts and remote files that a helmfile names into its folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use caulk_base::Diagnostic;
use caulk_helm::{Call, Helm, HelmError};
use caulk_layers::DEFAULT_ENVIRONMENT;

use super::sandbox::{Files, Sandbox};
use super::{Chart, INDEX, Index, OWN_FOLDER, chart_of, environments, input_words, inside};
use crate::run::arguments::Words;
use crate::run::chart::{copy_folder, list_files};
use crate::run::job::{Job, about};
use crate::run::{Console, Flags, Result, Runner, lock};
use crate::{Helmfile, Matched, Options, Order, Release, State};

#[derive(Default)]
pub struct Collection {
    /// What each release renders to in each environment, by the release's name.
    pub manifests: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

/// Fetches what the helmfile needs into `options.folder`, which is a copy of the app's folder
/// without links. With a `kube_version`, it also renders the charts.
pub fn collect(options: Options, kube_version: Option<&str>) -> Result<Collection> {
    let root = options.folder.clone();
    let index = Arc::new(Mutex::new(Index { version: 1, ..Index::default() }));
    let failures = Arc::<Mutex<Vec<_>>>::default();
    let reported = Arc::<Mutex<Vec<_>>>::default();
    let mut collector = Collector {
        root: &root,
        kube_version,
        index: &index,
        failures: &failures,
        completed: BTreeSet::new(),
        collection: Collection::default(),
    };
    let mut tried = BTreeSet::new();
    let mut faults = Vec::new();
    let copies = Arc::default();
    // A file that is fetched for one environment may define more environments.
    while let Some(name) = environments_in(&options)?.difference(&tried).next().cloned() {
        tried.insert(name.clone());
        let files = Files::OnDisk { copies: Arc::clone(&copies), failures: Arc::clone(&failures) };
        let reporter = Arc::clone(&reported);
        let root = root.clone();
        let index = Arc::clone(&index);
        let helmfile = Helmfile::confined(
            Options { environment: name.clone(), ..options.clone() },
            Arc::new(move |warning| lock(&reporter).push(warning)),
            caulk_template::Fixed::default(),
            |machine| Arc::new(Sandbox { root, machine, files, index }),
        )?;
        let flags = Flags::default();
        let runner = Runner::new(&helmfile, &flags, &Quiet);
        let visited = helmfile.visit(Order::Forward, &mut |state| collector.state(&runner, state));
        lock(&failures).pop().map_or(Ok(()), Err)?;
        faults.extend(visited.map(|_: Matched| ()).err().map(|error| (name, error)));
    }
    // Many helmfiles are not meant for the default environment.
    let is_all = faults.len() == tried.len();
    for (name, error) in faults.into_iter().filter(|it| is_all || it.0 != DEFAULT_ENVIRONMENT) {
        let context = format!("the environment `{name}` does not load, so its charts are unknown");
        let help = "give it what it lacks with APPENV or ARG, or as defaults in its `values`";
        collector.warn(error.context(context).help(help));
    }
    let index = lock(&index);
    let mut collection = collector.collection;
    if !index.charts.is_empty() || !index.remotes.is_empty() {
        let json =
            serde_json::to_vec_pretty(&*index).map_err(|it| Diagnostic::from_io(it.into()))?;
        fs_err::create_dir_all(root.join(OWN_FOLDER))
            .and_then(|()| fs_err::write(root.join(INDEX), json))
            .map_err(Diagnostic::from_io)?;
    }
    collection.warnings.extend(lock(&reported).drain(..));
    let mut said = BTreeSet::new();
    collection.warnings.retain(|warning| said.insert(warning.to_string()));
    Ok(collection)
}

fn environments_in(options: &Options) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from([DEFAULT_ENVIRONMENT.to_owned()]);
    let is_state = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "gotmpl")
            && !file.starts_with(Path::new(OWN_FOLDER).join("charts"))
    };
    for file in
        list_files(&options.folder).map_err(Diagnostic::from_io)?.into_iter().filter(is_state)
    {
        let source =
            caulk_base::Source::read(&options.folder.join(file), options.limits.file_bytes);
        names.extend(
            source.iter().flat_map(|it| environments::named_in(it.text(), &options.limits)),
        );
    }
    Ok(names)
}

struct Collector<'a> {
    root: &'a Path,
    kube_version: Option<&'a str>,
    index: &'a Mutex<Index>,
    /// The errors that fail the build. A helmfile that only lacks a Clusterfile's values does not.
    failures: &'a Mutex<Vec<Diagnostic>>,
    /// The app's own charts that have been given their dependencies.
    completed: BTreeSet<PathBuf>,
    collection: Collection,
}

impl Collector<'_> {
    /// Collects every release, since a Clusterfile may enable those that are disabled here.
    fn state(&mut self, runner: &Runner<'_>, state: &State) -> Result<bool> {
        let mut job = None;
        for mut release in state.releases() {
            let chart = match chart_of(state, &mut release) {
                Ok(chart) => chart,
                Err(error) => {
                    self.warn(about(&release, error));
                    continue;
                }
            };
            let taken = self.chart(&mut job, runner, state, &release, chart);
            let taken = taken.and_then(|chart| self.render(state, &release, &chart));
            taken.map_err(|error| about(&release, error)).inspect_err(|error| {
                lock(self.failures).push(state.helmfile.secrets().mask().diagnostic(error.clone()));
            })?;
        }
        Ok(true)
    }

    /// helm is started only once a chart needs it.
    fn chart<'j>(
        &mut self,
        job: &mut Option<Job<'j>>,
        runner: &'j Runner<'j>,
        state: &'j State,
        release: &Release,
        chart: Chart,
    ) -> Result<PathBuf> {
        let known = match &chart {
            Chart::Named(name) => lock(self.index).charts.get(name).map(|it| self.root.join(it)),
            Chart::Local(path) => {
                let is_new = self.completed.insert(path.clone());
                (!is_new || !has_dependencies(path)).then(|| path.clone())
            }
        };
        if let Some(path) = known {
            return Ok(path);
        }
        let job = match job {
            Some(job) => job,
            None => job.insert(Job::new(runner, state, "fetch")?),
        };
        job.add_repositories(&Words::default())?;
        match chart {
            Chart::Local(path) if job.skips_dependencies(release) => Ok(path),
            Chart::Local(path) => job.fetch_dependencies(release, &path, "build").map(|()| path),
            Chart::Named(name) => {
                let pulled = job.download(release)?;
                let mut index = lock(self.index);
                let own_name = pulled.file_name().unwrap_or_default().to_string_lossy();
                let folders =
                    (1..).map(|number| format!("{OWN_FOLDER}/charts/{own_name}-{number}"));
                let mut free = folders.filter(|folder| !self.root.join(folder).exists());
                let folder = PathBuf::from(free.next().unwrap_or_default());
                copy_folder(&pulled, &self.root.join(&folder)).map_err(Diagnostic::from_io)?;
                Ok(self.root.join(index.charts.entry(name).or_insert(folder)))
            }
        }
    }

    fn render(&mut self, state: &State, release: &Release, chart: &Path) -> Result<()> {
        let Some(version) = self.kube_version else { return Ok(()) };
        let scratch = tempfile::tempdir().map_err(Diagnostic::from_io)?;
        let mut number = 0;
        let inputs = input_words(state, release, &mut |text, _| {
            number += 1;
            let file = scratch.path().join(number.to_string());
            fs_err::write(&file, text)
                .map(|()| file.display().to_string())
                .map_err(Diagnostic::from_io)
        });
        let is_in_words = inputs.iter().flatten().any(|word| word.to_lowercase().contains("image"));
        if inputs.is_ok()
            && !is_in_words
            && ![chart, scratch.path()].into_iter().any(may_name_images)
        {
            return Ok(());
        }
        // The release's other flags are left out, since a post-renderer would run the image's
        // program on this machine.
        let call = Call::new(["template", "--include-crds", "--kube-version", version])
            .args(Words::default().value("--namespace", &release.namespace).0)
            .folder(self.root);
        let named = ["--".to_owned(), release.name.clone(), inside(self.root, chart)?];
        let fault = match inputs.map(|inputs| Helm::default().run(&call.args(inputs).args(named))) {
            Ok(Ok(output)) => {
                self.collection.manifests.push((release.name.clone(), output.stdout));
                return Ok(());
            }
            Ok(Err(HelmError::Unusable { cause })) => {
                return Err(Diagnostic::error(format!(
                    "cannot look for container images: {cause}"
                ))
                .help("install helm, or build with --save-image=false"));
            }
            Ok(Err(complaint)) => Diagnostic::error(complaint.to_string()),
            Err(error) => error,
        };
        let context = "its container images are unknown";
        self.warn(about(release, fault).context(context).help("list them under images/shim/"));
        Ok(())
    }

    fn warn(&mut self, error: Diagnostic) {
        self.collection.warnings.push(error.into_warning());
    }
}

fn holds(file: &Path, word: &str) -> bool {
    fs_err::read(file).is_ok_and(|bytes| {
        bytes.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
    })
}

/// Whether a chart has dependencies to fetch. Those already in its `charts` folder have no
/// repository.
fn has_dependencies(chart: &Path) -> bool {
    ["Chart.yaml", "requirements.yaml"].iter().any(|name| holds(&chart.join(name), "repository"))
}

/// If a chart never mentions an image, helm need not render it.
fn may_name_images(chart: &Path) -> bool {
    let may = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "tgz") || holds(&chart.join(file), "image")
    };
    chart.is_file() || list_files(chart).map_or(true, |files| files.iter().any(may))
}

/// Drops helm's progress output. Its errors are still returned.
struct Quiet;

impl Console for Quiet {
    fn print(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn print_diff(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn say(&self, _: &str) {}

    fn confirm(&self, _: &str) -> bool {
        false
    }
}
