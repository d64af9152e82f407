//! What an image runs: `ENTRYPOINT` and `CMD`, or sealer's `CMDS` or `LAUNCH`.

use caulk_base::Diagnostic;

use super::apps;
use super::stage::Stage;
use super::variables::VariableUsage;
use crate::kubefile::{Instruction, Keyword};

/// Applies a stage's instructions of these four kinds. They replace whatever its base would run.
pub(super) fn apply(
    instructions: &[Instruction],
    stage: &mut Stage,
    usage: &VariableUsage,
) -> Result<(), Diagnostic> {
    let of =
        |keyword| instructions.iter().filter(move |instruction| instruction.keyword == keyword);
    let cmd = of(Keyword::Cmd).next();
    let entrypoint = of(Keyword::Entrypoint).next_back();
    let mut launches = of(Keyword::Launch).chain(of(Keyword::Cmds));
    let launch = launches.next();
    if let (Some(first), Some(second)) = (launch, launches.next().or(cmd).or(entrypoint)) {
        return Err(Diagnostic::error(format!(
            "{} and {} both say what the image runs",
            first.name, second.name
        ))
        .at(&second.span)
        .at(&first.span)
        .help("keep one of them"));
    }
    if launch.or(cmd).or(entrypoint).is_none() {
        return Ok(());
    }
    if let Some(sealer) = &mut stage.sealer {
        sealer.launch = Default::default();
    }
    stage.config.config.cmd = cmd_lines(of(Keyword::Cmd), usage)?;
    if let Some(entrypoint) = entrypoint {
        stage.config.config.entrypoint =
            list(entrypoint)?.unwrap_or_else(|| shell_form(entrypoint));
    }
    if let Some(launch) = launch {
        stage.config.config.entrypoint.clear();
        set_launch(launch, stage, usage).map_err(|error| error.at(&launch.span))?;
    }
    Ok(())
}

/// Builds the `CMD`. Shell lines accumulate, as in sealer. A list replaces what came before it, as
/// in a Dockerfile.
fn cmd_lines<'a>(
    instructions: impl Iterator<Item = &'a Instruction>,
    usage: &VariableUsage,
) -> Result<Vec<String>, Diagnostic> {
    let mut cmd = Vec::new();
    let mut after_shell_line = false;
    for instruction in instructions {
        let list = list(instruction)?;
        let is_shell_line = list.is_none();
        if is_shell_line && after_shell_line {
            cmd.push(instruction.text.clone());
            continue;
        }
        if !cmd.is_empty() {
            let warning = Diagnostic::warning("this CMD replaces the one before it")
                .help("to run both, put both lines in one list");
            usage.warn(warning, &instruction.span);
        }
        cmd = list.unwrap_or_else(|| shell_form(instruction));
        after_shell_line = is_shell_line;
    }
    Ok(cmd)
}

fn set_launch(
    instruction: &Instruction,
    stage: &mut Stage,
    usage: &VariableUsage,
) -> Result<(), Diagnostic> {
    let list = Instruction::list(&instruction.text)?;
    let text = &instruction.text;
    if instruction.keyword == Keyword::Cmds {
        stage.sealer().launch.cmds = list.unwrap_or_else(|| vec![text.clone()]);
        return Ok(());
    }
    let names = list.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
    let names: Vec<_> =
        names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
    for name in &names {
        let app = apps::find(stage, name)?;
        if app.kind.is_empty() && app.cmds.is_empty() {
            let warning =
                Diagnostic::warning(format!("the files of `{name}` do not tell how to launch it"))
                    .help(format!(
                        "add `APPCMDS {name} [\"…\"]`, or give it a launch in the Clusterfile"
                    ));
            usage.warn(warning, &instruction.span);
        }
    }
    stage.sealer().launch.app_names = Some(names);
    Ok(())
}

fn list(instruction: &Instruction) -> Result<Option<Vec<String>>, Diagnostic> {
    Instruction::list(&instruction.text).map_err(|error| error.at(&instruction.span))
}

fn shell_form(instruction: &Instruction) -> Vec<String> {
    ["/bin/sh", "-c", &instruction.text].map(str::to_owned).into()
}
