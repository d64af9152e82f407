//! The rootfs as one host of a Kubernetes cluster gets it.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Digest;
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind};
use caulk_spec::{Env, Program, quote};
use serde_json::{Value, json};

use super::Wanted;
use crate::kubernetes::builtins::Builtins;
use crate::kubernetes::hooks::{self, Hook};
use crate::kubernetes::plugins::Phase;
use crate::layout::workdir;
use crate::planner::Planner;
use crate::steps::target::Target;
use crate::{Line, RenderedFile, Task};

/// The name under which the `clean` hooks are kept.
pub(super) const CLEAN: &str = "clean";
pub(super) const CLEAN_REGISTRY: &str = "clean-registry";

pub(super) fn undo_path(phase: &str) -> String {
    format!(".caulk/{phase}.sh")
}

impl<'a> Planner<'a> {
    pub(in crate::steps) fn builtins(&self, host: HostId) -> Option<Builtins> {
        let mut builtins = self.course.builtins.clone()?;
        builtins.add_host(self.node(host).address, &self.roles(host));
        Some(builtins)
    }

    /// What the rootfs' copy depends on besides what any image's does.
    pub(in crate::steps) fn rootfs_inputs(&self, target: &Target<'_>) -> Option<Value> {
        let builtins =
            self.builtins(target.host).filter(|_| self.course.is_rootfs(target.entry))?;
        let mut env: BTreeMap<_, _> = builtins.env().iter().collect();
        env.remove("SEALOS_SYS_SEALOS_VERSION");
        Some(json!([env, self.record().spec.plugins]))
    }

    /// Scripts for the host's leaving. They go with the copy, as by then the Spec no longer says
    /// what env and Plugins the host had.
    pub(in crate::steps) fn undo_files(
        &self,
        target: &Target<'a>,
    ) -> Result<Vec<RenderedFile>, Diagnostic> {
        let Some(wanted) =
            self.course.wanted.as_ref().filter(|_| self.course.is_rootfs(target.entry))
        else {
            return Ok(Vec::new());
        };
        let (env, roles) = (self.layers(target, None).exact, self.roles(target.host));
        let hook = |hook| hooks::lines(&target.image, hook, wanted.model.runtime);
        let plugins = |phase: Phase, roles| (phase.name(), wanted.plugins.lines(phase, roles));
        let phases = [
            (CLEAN, hook(Hook::Clean)),
            (CLEAN_REGISTRY, hook(Hook::CleanRegistry)),
            plugins(Phase::PreCleanHost, Some(&roles)),
            plugins(Phase::PostCleanHost, Some(&roles)),
            plugins(Phase::PreUninstall, None),
            plugins(Phase::PostUninstall, None),
        ];
        let file = |(phase, lines): (&str, Vec<Line>)| {
            let (path, bytes) = (undo_path(phase).parse()?, script(&env, &lines).into_bytes());
            Ok(RenderedFile { path, mode: 0o600, bytes, is_secret: true })
        };
        phases.into_iter().filter(|(_, lines)| !lines.is_empty()).map(file).collect()
    }

    /// Lets `task` run in the rootfs' folder, with its env, and gives back the rootfs.
    pub(super) fn enter_rootfs(
        &self,
        wanted: &Wanted<'a>,
        task: &mut Task,
    ) -> Result<Target<'a>, Diagnostic> {
        let (id, host) = (wanted.entry.id(), task.host());
        let rootfs = self.target(wanted.entry, host)?;
        task.env = self.layers(&rootfs, None).exact;
        // An adopted host has no copy until the first `apply`.
        if self.covers(wanted, host) || self.has_copy(id, host) {
            task.workdir = self.rootfs_folder(id);
        }
        Ok(rootfs)
    }

    pub(super) fn rootfs_folder(&self, id: &str) -> String {
        workdir(&self.inputs.layout.image(id), &RelPath::root())
    }

    /// Whether the copy on the host has a script for that phase of its leaving.
    pub(super) fn has_undo(&self, id: &str, host: HostId, phase: &str) -> bool {
        let copy = self.record().success(&StepKey::of_image(StepKind::Copy, id, Some(host)));
        copy.is_some_and(|copy| copy.files.iter().any(|it| it.path.as_str() == undo_path(phase)))
    }

    /// What a node is set up from. Env counts only by what it does to the rootfs' files, so that
    /// a variable for the apps restarts no kubelet.
    pub(super) fn setup(
        &self,
        wanted: &Wanted<'a>,
        host: HostId,
    ) -> Result<Fingerprint, Diagnostic> {
        let rootfs = self.target(wanted.entry, host)?;
        let mut files = Vec::new();
        if !hooks::lines(&rootfs.image, Hook::Upgrade, wanted.model.runtime).is_empty() {
            let env = self.layers(&rootfs, None).exact;
            let folder = self.rendering(&rootfs, &env, true).render(None, &rootfs.configs, &[])?;
            files
                .extend(folder.into_files().into_iter().map(|it| (it.path, Digest::of(&it.bytes))));
        }
        let settings = wanted.given.node_fingerprint(self.node(host).is_master);
        Ok(Fingerprint::of(&json!([rootfs.digest, files, settings])))
    }
}

fn script(env: &Env, lines: &[Line]) -> String {
    let exports =
        env.exported().into_iter().map(|(key, value)| format!("export {key}={}\n", quote(&value)));
    let run = |line: &Line| match &line.program {
        Program::Shell(text) => format!("\"$shell\" -c {} || exit\n", quote(text)),
        Program::Argv(words) => {
            let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
            format!("{} || exit\n", words.join(" "))
        }
    };
    let shell = "shell=$(command -v bash || command -v sh)\n".to_owned();
    exports.chain([shell]).chain(lines.iter().map(run)).collect()
}
