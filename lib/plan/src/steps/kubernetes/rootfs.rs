//! The hooks of the rootfs, as steps run them now and as a host keeps them for its removal.

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{Env, Program, Record, quote};
use serde_json::json;

use crate::kubernetes::hooks::Hook;
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::{Convention, Wanted};
use crate::steps::Target;
use crate::{Line, Reason, RenderedFile, Task};

/// The names under which the `clean` hooks are saved.
pub(super) const CLEAN: &str = "clean";
pub(super) const CLEAN_REGISTRY: &str = "clean-registry";

/// A task that runs one hook in the rootfs' folder.
pub(super) fn hook_task(
    wanted: &Wanted<'_>,
    kind: StepKind,
    host: HostId,
    hook: Hook,
) -> Result<Task, Diagnostic> {
    let inputs = json!(wanted.rootfs_on(host)?.copy_fingerprints().exact);
    let mut task = wanted.inputs.progress().on_host(kind, host, Reason::New, &inputs);
    let rootfs = wanted.enter_rootfs(&mut task)?;
    task.lines = wanted.hook_lines(&rootfs, hook);
    Ok(task)
}

/// The scripts for the host's removal. They go with the copy of the rootfs, since by then the Spec
/// no longer says what env and Plugins the host had. Any other image has none.
pub(in crate::steps) fn saved_scripts(
    target: &Target<'_>,
) -> Result<Vec<RenderedFile>, Diagnostic> {
    let Some(wanted) = target.kubernetes() else { return Ok(Vec::new()) };
    let env = target.layers(None).exact;
    let of_host = |phase: Phase| (phase.name(), wanted.plugin_lines(phase, target.host));
    let of_cluster = |phase: Phase| (phase.name(), wanted.plugins.lines(phase, None));
    let mut clean = wanted.hook_lines(target, Hook::Clean);
    if wanted.model.convention == Convention::Sealer && !target.image.gives("scripts/clean-kube.sh")
    {
        clean.push(wanted.line(&NodeOp::RemoveKubelet));
    }
    let phases = [
        (CLEAN, clean),
        (CLEAN_REGISTRY, wanted.hook_lines(target, Hook::CleanRegistry)),
        of_host(Phase::PreCleanHost),
        of_host(Phase::PostCleanHost),
        of_cluster(Phase::PreUninstall),
        of_cluster(Phase::PostUninstall),
    ];
    let file = |(phase, lines): (&str, Vec<Line>)| {
        let bytes = script(&env, &lines).into_bytes();
        Ok(RenderedFile { path: saved_path(phase).parse()?, mode: 0o600, bytes, is_secret: true })
    };
    phases.into_iter().filter(|(_, lines)| !lines.is_empty()).map(file).collect()
}

/// Whether the host's copy of the rootfs `id` has a script for that phase.
pub(super) fn has_saved_script(record: &Record, id: &str, host: HostId, phase: &str) -> bool {
    let copy = record.success(&StepKey::of_image(StepKind::Copy, id, Some(host)));
    copy.is_some_and(|copy| copy.files.iter().any(|it| it.path.as_str() == saved_path(phase)))
}

fn saved_path(phase: &str) -> String {
    format!(".caulk/{phase}.sh")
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
