//! Applies an app's `appFiles` to its folder.

use caulk_base::{Diagnostic, RelPath, Source};
use caulk_spec::{AppFile, Assignment, Env, PreProcessor, ValueType};
use caulk_yaml::Node;

use super::folder::{Folder, new_file_mode};
use super::template::output_of;
use crate::launch::names;

impl Folder<'_> {
    /// Records the file's arguments ahead of time, since an earlier change to the file may already
    /// render it.
    pub(super) fn take_arguments(&mut self, file: &AppFile) -> Result<(), Diagnostic> {
        let output = self.output_for(&self.root.join(&file.file_path));
        self.arguments.entry(output).or_default().overlay(&arguments_of(file)?);
        Ok(())
    }

    pub(super) fn apply_app_file(&mut self, file: &AppFile) -> Result<(), Diagnostic> {
        let path = self.root.join(&file.file_path);
        let values = &file.values.0;
        if file.value_type == ValueType::Args {
            return self.render_once(&self.output_for(&path));
        }
        self.render_pending(&path)?;
        if file.value_type == ValueType::Raw {
            self.rendered.remove(&path);
        }
        match (file.value_type, file.pre_processor) {
            (ValueType::Section, _) => self.merge_into(&path, values),
            (_, Some(PreProcessor::ToSecret)) => self.write_secret(&path, values),
            (_, Some(PreProcessor::ToNamespace)) => {
                self.write_documents(&path, &namespaces(values)?)
            }
            (_, None) => self.write(&path, values.clone(), new_file_mode(&path)),
        }
    }

    fn output_for(&self, path: &RelPath) -> RelPath {
        output_of(path).filter(|_| self.is_template(path)).unwrap_or_else(|| path.clone())
    }

    /// Renders a file at most once, so that no substituted value is read as a template.
    fn render_once(&mut self, output: &RelPath) -> Result<(), Diagnostic> {
        self.render_pending(output)?;
        if self.rendered.contains(output) { Ok(()) } else { self.render(output, output) }
    }
}

/// The variables that a file is rendered with besides the env. Only `args` files have any.
pub(crate) fn arguments_of(file: &AppFile) -> Result<Env, Diagnostic> {
    if file.value_type != ValueType::Args {
        return Ok(Env::default());
    }
    let source = Source::decode("the values", &file.values.0)?;
    let lines = source.text().lines().map(str::trim_start).enumerate();
    let assignments = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(
        |(index, line)| {
            line.parse::<Assignment>().map_err(|problem| {
                let problem = if line.contains('=') { &problem } else { "it has no `=`" };
                Diagnostic::error(format!(
                    "line {} of the values is not KEY=value: {problem}",
                    index + 1
                ))
            })
        },
    );
    assignments.collect()
}

fn namespaces(values: &[u8]) -> Result<[Node; 1], Diagnostic> {
    let source = Source::decode("the values", values)?;
    let name = source.text().trim();
    names::label(name, "a namespace")?;
    let metadata = Node::mapping([("name", Node::string(name))]);
    Ok([Node::mapping([
        ("apiVersion", Node::string("v1")),
        ("kind", Node::string("Namespace")),
        ("metadata", metadata),
    ])])
}
