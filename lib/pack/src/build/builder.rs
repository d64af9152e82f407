//! Follows a Kubefile's instructions for one platform. Only stages that are needed are built.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caulk_base::{Diagnostic, RelPath, did_you_mean};
use caulk_image::{Digest, Platform};
use caulk_oci::{ContainerImage, Descriptor, Store, Transaction};
use caulk_registry::client::RemoteName;
use serde_json::json;

use super::containers::{Exclusions, SearchFiles, copied_files, dependencies};
use super::context::Context;
use super::copy::Copying;
use super::downloads::Downloads;
use super::sources::{Origin, StageFiles};
use super::stage::Stage;
use super::variables::{Scope, Values, VariableUsage, automatic_arguments};
use super::{BuildOptions, apps, commands, helmfiles};
use crate::Remote;
use crate::kubefile::{Instruction, Keyword, Kubefile, StageText};

const RUNTIME_TYPE: &str = "cluster.alpha.sealer.io/cluster-runtime-type";

#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) store: &'a Store,
    pub(super) transaction: &'a Transaction,
    pub(super) options: &'a BuildOptions,
    pub(super) kubefile: &'a Kubefile,
    pub(super) context: &'a Context,
    pub(super) usage: &'a VariableUsage,
    pub(super) remote: Remote<'a>,
    pub(super) downloads: &'a Downloads<'a>,
    pub(super) exclusions: &'a Exclusions,
}

/// One platform's image.
pub(super) struct PlatformImage {
    pub(super) manifest: Descriptor,
    /// The container images of its base.
    pub(super) inherited: Vec<ContainerImage>,
    pub(super) base_layers: Vec<Digest>,
    /// The files that the build copied and that may name more container images.
    pub(super) copied: SearchFiles,
}

pub(super) struct Builder<'a> {
    inputs: Inputs<'a>,
    platform: Platform,
    platform_was_given: bool,
    /// The arguments that `FROM` sees, and that a stage can import with `ARG`.
    global: Values,
    built: RefCell<BTreeMap<usize, Rc<Stage>>>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(inputs: Inputs<'a>, given: Option<&Platform>) -> Result<Self, Diagnostic> {
        let stages = inputs.kubefile.stages.len();
        inputs
            .store
            .blobs()
            .limits()
            .includes
            .check(stages)
            .map_err(|error| error.context("the stages"))?;
        let platform = given.cloned().unwrap_or_else(Platform::native);
        let global = automatic_arguments(&platform);
        let mut builder = Self {
            inputs,
            platform,
            platform_was_given: given.is_some(),
            global,
            built: RefCell::default(),
        };
        for instruction in &inputs.kubefile.arguments {
            let arguments = builder.arguments(&builder.scope(instruction, None));
            builder.global.extend(arguments.map_err(|error| error.at(&instruction.span))?);
        }
        Ok(builder)
    }

    /// Builds the target stage, and stages its manifest in the transaction.
    pub(super) fn build(self) -> Result<PlatformImage, Diagnostic> {
        let Inputs { transaction, options, kubefile, usage, .. } = self.inputs;
        let target = match &options.target {
            None => kubefile.stages.len() - 1,
            Some(name) => self.stage_named(name, kubefile.stages.len()).ok_or_else(|| {
                Diagnostic::error(format!("--target: no stage is named `{name}`"))
                    .help(did_you_mean(name, kubefile.stages.iter().filter_map(StageText::name)))
            })?,
        };
        let mut stage = self.build_stage(target)?;
        stage.env.extend(options.env.iter().cloned());
        stage.config.config.labels.extend(options.labels.iter().cloned());
        // sealer's own default is this type, so its recipes name only the Kubernetes that they bring.
        let labels = &stage.config.config.labels;
        if labels.contains_key(RUNTIME_TYPE)
            && !caulk_oci::TYPE_LABELS.iter().any(|key| labels.contains_key(*key))
        {
            stage.sealer().kind = caulk_oci::SealerExtension::KUBE_INSTALLER.to_owned();
        }
        if let Some(installer) = &options.installer {
            stage.sealer().kind.clone_from(installer);
            stage.config.config.labels.retain(|key, _| !caulk_oci::TYPE_LABELS.contains(&&**key));
        }
        let tied_to = if self.platform_was_given {
            Some(self.platform.clone())
        } else {
            stage.platform.take()
        };
        let may_run_anywhere = tied_to.is_none() && !usage.asked_for_platform();
        let inherited = std::mem::take(&mut stage.containers);
        let mut copied = copied_files(&stage)?;
        helmfiles::collect(&mut stage, &mut copied, self.inputs)?;
        dependencies::fetch(&mut stage, &mut copied, self.inputs)?;
        self.inputs.exclusions.record(&mut stage.config.config.labels, options.skips_containers);
        let platform = tied_to.unwrap_or(self.platform);
        let base_layers = stage.inherited_layers();
        let manifest = stage.store(transaction, &platform, may_run_anywhere, usage)?;
        Ok(PlatformImage { manifest, inherited, base_layers, copied })
    }

    fn build_stage(&self, number: usize) -> Result<Stage, Diagnostic> {
        let StageText { from, instructions } = &self.inputs.kubefile.stages[number];
        let mut stage = self.base(from, number).map_err(|error| place(error, from))?;
        for instruction in instructions {
            self.follow(instruction, &mut stage, number)
                .map_err(|error| place(error, instruction))?;
        }
        commands::apply(instructions, &mut stage, self.inputs.usage)?;
        Ok(stage)
    }

    fn base(&self, from: &Instruction, number: usize) -> Result<Stage, Diagnostic> {
        let scope = self.scope(from, None);
        let name = match &from.words(&from.text, &scope).all()?[..] {
            [name] => name.clone(),
            [name, word, _] if word.eq_ignore_ascii_case("as") => name.clone(),
            _ => {
                return Err(Diagnostic::error("FROM takes one image")
                    .help("write FROM IMAGE, or FROM IMAGE AS NAME"));
            }
        };
        let platform: Option<Platform> =
            from.flag("platform", &scope)?.map(|text| text.parse()).transpose()?;
        match self.stage_named(&name, number) {
            Some(earlier) => Ok(Stage::clone(&*self.earlier_stage(earlier)?)),
            None if name == "scratch" => {
                let mut stage = Stage::default();
                stage.platform = platform.filter(|platform| *platform != self.platform);
                Ok(stage)
            }
            None => self.image(&name.parse()?, platform.as_ref().unwrap_or(&self.platform)),
        }
    }

    fn image(&self, name: &RemoteName, platform: &Platform) -> Result<Stage, Diagnostic> {
        let store = self.inputs.store;
        let digest = self.inputs.remote.obtain(store, name, std::slice::from_ref(platform))?;
        let image = store.image(&digest, platform).map_err(|error| error.context(name))?;
        let tree = store.tree(&image)?;
        let mut stage = Stage::from_image(image, tree)?;
        stage.containers = store.blobs().container_images(&digest)?;
        Ok(stage)
    }

    fn stage_named(&self, name: &str, before: usize) -> Option<usize> {
        let stages = &self.inputs.kubefile.stages[..before];
        stages
            .iter()
            .rposition(|stage| stage.name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    }

    fn earlier_stage(&self, number: usize) -> Result<Rc<Stage>, Diagnostic> {
        if let Some(stage) = self.built.borrow().get(&number) {
            return Ok(Rc::clone(stage));
        }
        let stage = Rc::new(self.build_stage(number)?);
        self.built.borrow_mut().insert(number, Rc::clone(&stage));
        Ok(stage)
    }

    fn follow(
        &self,
        instruction: &Instruction,
        stage: &mut Stage,
        number: usize,
    ) -> Result<(), Diagnostic> {
        let scope = self.scope(instruction, Some(stage));
        let words = instruction.words(&instruction.text, &scope);
        match instruction.keyword {
            Keyword::Arg => {
                let arguments = self.arguments(&scope)?;
                stage.arguments.extend(arguments);
            }
            Keyword::Env => {
                let env = words.assignments()?;
                stage.env.extend(env);
            }
            Keyword::Label => {
                let labels = words.assignments()?;
                stage.config.config.labels.extend(labels);
            }
            Keyword::Add | Keyword::Copy => self.copy(instruction, stage, number)?,
            Keyword::App | Keyword::Cni | Keyword::Csi => {
                apps::add(instruction, &words.all()?, self.inputs, stage)?;
            }
            Keyword::AppCmds => apps::set_commands(instruction, stage)?,
            Keyword::AppEnv => {
                let (name, text) = instruction.subject();
                let env = instruction.words(text, &scope).assignments()?;
                apps::find(stage, name)?.env.extend(env);
            }
            Keyword::KubeVersion => stage.label(apps::KUBE_VERSION_LABEL, words.rest()?),
            Keyword::Maintainer => stage.config.author = Some(instruction.text.clone()),
            Keyword::Workdir => {
                let folder = stage.absolute(&words.rest()?)?;
                stage.config.config.working_dir = format!("/{}", folder.as_str());
            }
            Keyword::User | Keyword::StopSignal | Keyword::Expose | Keyword::Volume => {
                record(instruction.keyword, instruction.items(&scope)?, stage);
            }
            // The last four depend on each other, and are applied together.
            Keyword::From
            | Keyword::Cmd
            | Keyword::Entrypoint
            | Keyword::Cmds
            | Keyword::Launch => {}
        }
        Ok(())
    }

    fn arguments(&self, scope: &Scope<'_>) -> Result<Values, Diagnostic> {
        let declared = scope.instruction.words(&scope.instruction.text, scope).pairs()?;
        let with_value = |(name, default): (String, Option<String>)| {
            self.inputs.usage.declare(&name);
            let given = self.inputs.options.build_args.get(&name).cloned();
            let value = given.or(default).or_else(|| self.global.get(&name).cloned())?;
            Some((name, value))
        };
        Ok(declared.into_iter().filter_map(with_value).collect())
    }

    fn copy(
        &self,
        instruction: &Instruction,
        stage: &mut Stage,
        number: usize,
    ) -> Result<(), Diagnostic> {
        let scope = self.scope(instruction, Some(stage));
        let paths = instruction.items(&scope)?;
        let Some((destination, sources)) = paths.split_last().filter(|(_, rest)| !rest.is_empty())
        else {
            return Err(Diagnostic::error(format!(
                "{} needs a source and a destination",
                instruction.name
            ))
            .help("add `.` to copy into the image's top folder"));
        };
        if instruction.flag("chown", &scope)?.is_some() {
            let warning =
                Diagnostic::warning("--chown has no effect: on a host the files belong to root");
            self.inputs.usage.warn(warning, &instruction.span);
        }
        let mode = instruction.flag("chmod", &scope)?.map(|text| parse_mode(&text)).transpose()?;
        let from = instruction.flag("from", &scope)?;
        if from.is_none() && self.is_absent_registry(sources)? {
            let note = Diagnostic::note("there is no `registry` folder, so this copies nothing")
                .help("sealos makes that folder as it builds; caulk has no need of it");
            self.inputs.usage.warn(note, &instruction.span);
            return Ok(());
        }
        let other = from.as_ref().map(|name| self.copied_from(name, number)).transpose()?;
        let other = other
            .as_ref()
            .zip(from)
            .map(|(other, name)| StageFiles { name: format!("`{name}`"), files: &other.files });
        let origin = other.as_ref().map_or(self.inputs.context as &dyn Origin, |other| other);
        let unpack_in = (instruction.keyword == Keyword::Add).then_some(self.inputs.transaction);
        let downloads = unpack_in.map(|_| self.inputs.downloads);
        let checksum =
            instruction.flag("checksum", &scope)?.map(|text| text.parse()).transpose()?;
        Copying { origin, sources, destination, mode, unpack_in, downloads, checksum }
            .apply(stage)
            .map(drop)
    }

    /// Whether the only source is a `registry` folder that does not exist. Most sealos Kubefiles
    /// say `COPY registry registry`, and leave it to sealos to create that folder.
    fn is_absent_registry(&self, sources: &[String]) -> Result<bool, Diagnostic> {
        let [source] = sources else { return Ok(false) };
        match source.parse::<RelPath>() {
            Ok(path) if path.as_str() == "registry" => {
                Ok(self.inputs.context.follow(&path)?.is_none())
            }
            _ => Ok(false),
        }
    }

    /// What `--from` names: an earlier stage, by name or number, or else an image.
    fn copied_from(&self, name: &str, number: usize) -> Result<Rc<Stage>, Diagnostic> {
        let numbered = name.parse().ok().filter(|&earlier| earlier < number);
        match numbered.or_else(|| self.stage_named(name, number)) {
            Some(earlier) => self.earlier_stage(earlier),
            None => self.image(&name.parse()?, &self.platform).map(Rc::new),
        }
    }

    fn scope<'s>(&'s self, instruction: &'s Instruction, stage: Option<&'s Stage>) -> Scope<'s> {
        let env = stage.map(|stage| &stage.env);
        let arguments = stage.map_or(&self.global, |stage| &stage.arguments);
        Scope { instruction, env, arguments, platform: &self.platform, usage: self.inputs.usage }
    }
}

/// Points at the instruction, unless the error came from another stage and has its own place.
fn place(error: Diagnostic, instruction: &Instruction) -> Diagnostic {
    if error.labels.is_empty() { error.at(&instruction.span) } else { error }
}

fn parse_mode(text: &str) -> Result<u32, Diagnostic> {
    u32::from_str_radix(text, 8).ok().filter(|&mode| mode <= 0o7777).ok_or_else(|| {
        Diagnostic::error(format!("--chmod={text} is not supported"))
            .help("give an octal mode, as in --chmod=755")
    })
}

/// Records an instruction that means nothing to caulk, but does to a container runtime.
fn record(keyword: Keyword, items: Vec<String>, stage: &mut Stage) {
    let fields = &mut stage.config.config.other;
    let field = match keyword {
        Keyword::User => "User",
        Keyword::StopSignal => "StopSignal",
        Keyword::Expose => "ExposedPorts",
        _ => "Volumes",
    };
    if matches!(keyword, Keyword::User | Keyword::StopSignal) {
        fields.insert(field.to_owned(), items.join(" ").into());
        return;
    }
    let set = fields.entry(field.to_owned()).or_default();
    if !set.is_object() {
        *set = json!({});
    }
    for item in items {
        let protocol = if keyword == Keyword::Expose && !item.contains('/') { "/tcp" } else { "" };
        set[item + protocol] = json!({});
    }
}
