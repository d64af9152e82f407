//! `launch.shell`: one line for each script.

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::{ShellLaunch, quote};

use super::words::{argument, script_line};
use super::{has_extension, in_written_order};
use crate::Line;
use crate::files::Folder;

pub(super) fn lines(
    launch: &ShellLaunch,
    app: &App,
    folder: &Folder<'_>,
    starts_at_root: bool,
) -> Result<Vec<Line>, Diagnostic> {
    let mut scripts = Vec::new();
    for path in &launch.file_paths {
        let script = folder.root.join(path);
        folder.require(&script).map_err(|error| error.at(path.span.as_ref()))?;
        scripts.push(script);
    }
    if scripts.is_empty() {
        scripts = in_written_order(app, folder, |name| has_extension(name, &["sh"]));
    }
    if scripts.is_empty() {
        return Err(Diagnostic::error("it has no .sh file to run")
            .help("name the scripts in launch.shell.filePaths"));
    }
    let line = |script: &RelPath| {
        let text = quote(&argument(folder, script)).into_owned();
        let program = if starts_at_root {
            format!("cd ../../.. && exec \"${{BASH:-sh}}\" {}", quote(script.as_str()))
        } else {
            format!("exec \"${{BASH:-sh}}\" {text}")
        };
        script_line(text, program)
    };
    Ok(scripts.iter().map(line).collect())
}
