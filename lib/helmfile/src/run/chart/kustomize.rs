//! Builds a release's kustomization, and applies its patches and transformers.

use std::path::{Component, Path, PathBuf};

use caulk_base::{Diagnostic, Source};
use caulk_kustomize::{
    Disk, HelmOptions, Kustomizer, LoadRestrictions, Options, PluginOptions, Remotes,
};
use caulk_yaml::Node;

use super::generate::Objects;
use super::{files, read_yaml};
use crate::Release;
use crate::run::Result;
use crate::run::job::{Job, locate};

/// The values that mean something to a kustomization.
const SETTINGS: [&str; 4] = ["images", "namePrefix", "nameSuffix", "namespace"];

pub(super) fn has_patches(release: &Release) -> bool {
    let lists = [&release.json_patches, &release.strategic_merge_patches, &release.transformers];
    lists.iter().any(|list| !list.is_empty())
}

impl Job<'_> {
    pub(super) fn build_kustomization(&self, release: &Release, folder: &Path) -> Result<String> {
        if let Some(setting) = release.set.first().or(release.set_string.first()) {
            return Err(Diagnostic::error("a kustomization takes no `set`")
                .at(setting.written.span())
                .help(format!("give `values` with {}", SETTINGS.join(", "))));
        }
        let root = self.new_folder()?;
        let mut kustomization =
            Node::mapping([("resources", paths([path_between(&root, folder)?]))]);
        let given = self.flags.render.values.iter();
        let given = given.map(|file| read_yaml(&self.given_file(file), &self.options.limits));
        let mut values = given.collect::<Result<Vec<_>>>()?;
        values.extend(self.state.value_trees(release)?);
        for (key, value) in values.iter().filter_map(Node::as_mapping).flatten() {
            if SETTINGS.contains(&key) {
                kustomization.insert(key, value.clone());
            }
        }
        if !release.namespace.is_empty() {
            kustomization.insert("namespace", Node::string(&release.namespace));
        }
        let built = self.kustomize(&root, &kustomization)?;
        // helmfile prints an empty line here, and saved output is compared with it.
        self.runner.console.print("\n").map(|()| built)
    }

    pub(super) fn patch(
        &self,
        release: &Release,
        chart: &Path,
        objects: Objects,
    ) -> Result<Objects> {
        let root = self.new_folder()?;
        let write = |name: PathBuf, text: &str| {
            files::write(&root.join(&name), text).map(|()| name).map_err(Diagnostic::from_io)
        };
        let documents = |list| self.state.documents(release, list);
        let mut patches = Vec::new();
        for mut patch in self.parsed(documents(&release.json_patches)?)? {
            if let Some(operations) = patch.get_mut("patch").filter(|it| it.as_sequence().is_some())
            {
                *operations = Node::string(caulk_yaml::emit(operations));
            }
            self.find_path(&mut patch, chart);
            patches.push(patch);
        }
        for (text, number) in documents(&release.strategic_merge_patches)?.iter().zip(1..) {
            let file = write(format!("strategicMergePatches/{number}.yaml").into(), text)?;
            patches.push(Node::mapping([("path", path_node(&file))]));
        }
        let mut transformers = Vec::new();
        for (mut transformer, number) in
            self.parsed(documents(&release.transformers)?)?.into_iter().zip(1..)
        {
            self.find_path(&mut transformer, chart);
            transformers.push(write(
                format!("transformers/{number}.yaml").into(),
                &caulk_yaml::emit(&transformer),
            )?);
        }
        let resources = objects.iter().map(|(name, text)| write(name.clone(), text));
        let kustomization = Node::mapping([
            ("resources", paths(resources.collect::<Result<Vec<_>>>()?)),
            ("patches", Node::sequence(patches)),
            ("transformers", paths(transformers)),
        ]);
        if objects.is_empty() {
            return Ok(objects);
        }

        let mut crds = String::new();
        let mut others = String::new();
        for object in self.kustomize(&root, &kustomization)?.split_terminator("\n---\n") {
            let is_crd = object.lines().any(|line| line == "kind: CustomResourceDefinition");
            let end = if object.ends_with('\n') { "---\n" } else { "\n---\n" };
            if is_crd { &mut crds } else { &mut others }.extend([object, end]);
        }
        let upgrades_crds = objects.iter().any(|(name, _)| name.starts_with("templates/crds"));
        let folder = Path::new(if upgrades_crds { "templates/crds" } else { "crds" });
        let patched = [
            (folder.join("patched_crds.yaml"), crds),
            ("templates/patched_resources.yaml".into(), others),
        ];
        Ok(patched.into_iter().filter(|(_, text)| !text.is_empty()).collect())
    }

    /// The `path` of a patch is from the state's folder, or else from the chart's.
    fn find_path(&self, patch: &mut Node, chart: &Path) {
        let Some(name) = patch.get("path").and_then(Node::as_str) else { return };
        let mut files = [&self.state.folder, chart].into_iter().map(|folder| folder.join(name));
        if let Some(file) = files.find(|file| file.is_file()) {
            patch.insert("path", path_node(&file));
        }
    }

    fn parsed(&self, texts: Vec<String>) -> Result<Vec<Node>> {
        let mut documents = Vec::new();
        for text in texts {
            let source = Source::new("(rendered)", text);
            documents.extend(caulk_yaml::parse_allowing_repeats(
                &source,
                &self.options.limits,
                &mut Vec::new(),
            )?);
        }
        documents.retain(|document| !document.is_null());
        Ok(documents)
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let folder = self.new_path("kustomize");
        fs_err::create_dir(&folder)
            .and_then(|()| fs_err::canonicalize(folder))
            .map_err(Diagnostic::from_io)
    }

    /// Builds a kustomization in this process, unless the user has named a kustomize binary.
    fn kustomize(&self, root: &Path, kustomization: &Node) -> Result<String> {
        let file = root.join(caulk_kustomize::FILE_NAMES[0]);
        fs_err::write(file, caulk_yaml::emit(kustomization)).map_err(Diagnostic::from_io)?;
        let program = &self.state.spec.kustomize_binary;
        if program != "kustomize" {
            return self.run_kustomize(&locate(self.state, self.options, program), root);
        }
        let helmfile = self.runner.helmfile.clone();
        let report = move |warning| helmfile.report(warning);
        let options = Options {
            load_restrictions: LoadRestrictions::None,
            limits: self.options.limits,
            remotes: self.options.cache.clone().map(|cache| Remotes::new(cache, report)),
            helm: Some(HelmOptions { command: self.program.clone(), ..HelmOptions::default() }),
            plugins: Some(PluginOptions { home: self.plugin_home(), ..PluginOptions::default() }),
            ..Options::default()
        };
        let output = Kustomizer::new(options).build(&Disk, root)?;
        output.warnings.iter().for_each(|warning| self.report(warning.clone()));
        Ok(output.to_yaml())
    }

    fn plugin_home(&self) -> Option<PathBuf> {
        let folder = |name| self.options.variable(name).map(PathBuf::from);
        let config = || folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")));
        folder("KUSTOMIZE_PLUGIN_HOME").or_else(|| Some(config()?.join("kustomize/plugin")))
    }

    fn run_kustomize(&self, program: &str, root: &Path) -> Result<String> {
        let helm = format!("--helm-command={}", self.program);
        let flags = [
            "--enable-alpha-plugins",
            "--load-restrictor=LoadRestrictionsNone",
            "--enable-helm",
            &helm,
        ];
        let command = duct::cmd(program, ["build", "."].into_iter().chain(flags)).dir(root);
        let ended = command.stdin_null().stdout_capture().stderr_capture().unchecked().run();
        let ended = ended
            .map_err(|error| Diagnostic::error(format!("{program} does not start: {error}")))?;
        if !ended.status.success() {
            let said = String::from_utf8_lossy(&ended.stderr);
            return Err(Diagnostic::error(format!("{program} failed: {}", said.trim())));
        }
        Ok(String::from_utf8_lossy(&ended.stdout).into_owned())
    }
}

/// Returns a relative path, since kustomize refuses an absolute one for a base.
fn path_between(from: &Path, to: &Path) -> Result<PathBuf> {
    let to = fs_err::canonicalize(to).map_err(Diagnostic::from_io)?;
    let shared = from.iter().zip(&to).take_while(|(ours, theirs)| ours == theirs).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    Ok(up.chain(to.components().skip(shared)).collect())
}

fn path_node(path: &Path) -> Node {
    Node::string(path.to_string_lossy())
}

fn paths(paths: impl IntoIterator<Item = PathBuf>) -> Node {
    Node::sequence(paths.into_iter().map(|path| path_node(&path)))
}
