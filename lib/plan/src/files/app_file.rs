//! An app's `appFiles`.

use caulk_base::{Diagnostic, RelPath, Source};
use caulk_spec::{AppFile, Assignment, Env, PreProcessor, ValueType};
use caulk_yaml::Node;

use super::folder::{Folder, new_file_mode};
use super::template::{output_of, template_of};
use crate::launch::names;

impl Folder<'_> {
    pub(super) fn apply_app_file(&mut self, file: &AppFile) -> Result<(), Diagnostic> {
        let path = self.root.join(&file.file_path);
        let values = &file.values.0;
        if file.value_type == ValueType::Args {
            return self.render_with(&path, values);
        }
        self.settle(&path)?;
        match (file.value_type, file.pre_processor) {
            (ValueType::Section, _) => self.merge_into(&path, values),
            (_, Some(PreProcessor::ToSecret)) => self.write_secret(&path, values),
            (_, Some(PreProcessor::ToNamespace)) => {
                self.write_documents(&path, &namespaces(values)?)
            }
            (_, None) => self.write(&path, values.clone(), new_file_mode(&path)),
        }
    }

    /// A file that is a template anyway is rendered once, so that no value is read as a template.
    fn render_with(&mut self, path: &RelPath, arguments: &[u8]) -> Result<(), Diagnostic> {
        let env = Env::layered([self.rendering.env, &parse_arguments(arguments)?]);
        let template = template_of(path).filter(|template| self.pending.contains(template));
        let output = output_of(path).filter(|_| self.pending.contains(path));
        self.render(template.as_ref().unwrap_or(path), output.as_ref().unwrap_or(path), &env)
    }
}

fn parse_arguments(values: &[u8]) -> Result<Env, Diagnostic> {
    let source = Source::decode("the values", values)?;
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
