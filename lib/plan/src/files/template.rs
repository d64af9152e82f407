//! Renders an image's templates: `x.tmpl` produces `x`.

use caulk_base::{Diagnostic, RelPath};
use caulk_helmfile::run::app::OWN_FOLDER;
use caulk_image::ImageKind;
use caulk_spec::Env;
use caulk_template::{Options, Value};
use sha2::{Digest, Sha256};

use super::folder::{Folder, new_file_mode};

const SUFFIX: &str = ".tmpl";

pub(crate) fn template_of(output: &RelPath) -> Option<RelPath> {
    format!("{}{SUFFIX}", output.as_str()).parse().ok()
}

pub(super) fn output_of(template: &RelPath) -> Option<RelPath> {
    let stem =
        template.file_name().strip_suffix(SUFFIX).filter(|stem| !["", ".", ".."].contains(stem))?;
    Some(template.parent().unwrap_or_default().join(&stem.parse().ok()?))
}

impl Folder<'_> {
    /// Whether caulk renders this file. As in sealos and sealer, a `.tmpl` file outside the usual
    /// folders is left for some other program.
    pub(super) fn is_template(&self, path: &RelPath) -> bool {
        let description = &self.rendering.image.description;
        let is_sealers = description.kind == ImageKind::KubeInstaller
            || !description.apps.is_empty()
            || !description.launch_cmds.is_empty();
        let top = path.as_str().split_once('/').map(|(top, _)| top);
        output_of(path).is_some()
            && match top {
                _ if !self.root.is_root() => {
                    !self.is_in_chart_templates(path) && !self.is_collected(path)
                }
                Some("etc" | "scripts" | "manifests") => true,
                Some("charts") => is_sealers && !self.is_in_chart_templates(path),
                _ => false,
            }
    }

    /// Whether a build fetched the file for a helmfile. Such files are never rendered.
    fn is_collected(&self, path: &RelPath) -> bool {
        self.relative(path).as_str().split('/').next() == Some(OWN_FOLDER)
    }

    /// Whether the file is in a chart's `templates` folder, which helm renders itself.
    fn is_in_chart_templates(&self, path: &RelPath) -> bool {
        let is_charts = |folder: &RelPath| {
            let chart = folder.parent().unwrap_or_default();
            folder.file_name() == "templates"
                && self.rendering.image.has(&format!("./{}/Chart.yaml", chart.as_str()))
        };
        std::iter::successors(path.parent(), RelPath::parent).any(|folder| is_charts(&folder))
    }

    pub(super) fn render_templates(&mut self) -> Result<(), Diagnostic> {
        let outputs: Vec<RelPath> = self.pending.iter().filter_map(output_of).collect();
        outputs.iter().try_for_each(|output| self.render_pending(output))
    }

    /// Renders the template that gives `output`, if there is one still to render.
    pub(super) fn render_pending(&mut self, output: &RelPath) -> Result<(), Diagnostic> {
        match template_of(output).filter(|template| self.pending.contains(template)) {
            Some(template) => self.render(&template, output),
            None => Ok(()),
        }
    }

    pub(super) fn render(
        &mut self,
        template: &RelPath,
        output: &RelPath,
    ) -> Result<(), Diagnostic> {
        let env = &Env::layered([self.rendering.env].into_iter().chain(self.arguments.get(output)));
        let seed = Sha256::new()
            .chain_update(self.rendering.fixed.seed)
            .chain_update(output.as_str())
            .finalize();
        let options = Options {
            env: env.exported(),
            seed: Some(seed.into()),
            now: self.rendering.fixed.now,
            limits: *self.rendering.limits,
            ..Options::default()
        };
        let text = caulk_template::render(&self.source(template)?, &template_data(env), &options)?;
        if let Some(line) = text.lines().position(|line| line.contains("<no value>")) {
            let message = format!("line {} of {output} holds `<no value>`", line + 1);
            let help = format!("{template} uses a key that is not set; give it with -e or env");
            self.warnings.push(Diagnostic::warning(message).help(help));
        }
        let mode = self.mode(template).unwrap_or(0) & 0o111 | new_file_mode(output);
        self.write(output, text.into_bytes(), mode)?;
        self.pending.remove(template);
        self.pending.remove(output);
        self.rendered.insert(output.clone());
        Ok(())
    }
}

/// The data that a template sees: each variable at the top level, and again under `.Env`, where
/// sealos' templates also look.
pub(crate) fn template_data(env: &Env) -> Value {
    let value = |items: &[String]| match items {
        [only] => Value::from(only.as_str()),
        _ => Value::list(items.iter().map(|item| Value::from(item.as_str()))),
    };
    let variables = || env.iter().map(|(key, items)| (key.to_owned(), value(items)));
    let nested = (!env.contains("Env")).then(|| ("Env".to_owned(), Value::map(variables())));
    Value::map(variables().chain(nested))
}
