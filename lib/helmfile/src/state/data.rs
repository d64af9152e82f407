//! What the templates in and about a release see.

use caulk_base::{Diagnostic, Source};
use caulk_layers::Record;
use caulk_template::{Element, List, Map, Object, Text, Value};
use sha1::{Digest, Sha1};

use crate::model::{Field, Shape};
use crate::{Release, State};

impl State {
    /// The data (`.`) for rendering a release's own fields and its values files.
    pub(crate) fn release_data(&self, release: &Release) -> Value {
        self.release_data_with(release, self.shared.1.clone())
    }

    pub(super) fn release_data_with(&self, release: &Release, values: Value) -> Value {
        let text = |text: &str| Value::from(text);
        let own = [
            ("Name", text(&release.name)),
            ("Namespace", text(&release.namespace)),
            ("Labels", labels(release)),
            ("Chart", text(&release.chart)),
            ("ChartVersion", text(&release.version)),
            ("KubeContext", text(&release.kube_context)),
        ];
        let fields = [
            ("Environment", self.shared.0.clone()),
            ("Release", Record::value("state.releaseTemplateDataRelease", own)),
            ("Values", values.clone()),
            ("StateValues", values),
            ("KubeContext", text(&self.spec.kube_context)),
            ("Namespace", text(&self.spec.namespace)),
            ("Chart", text(&self.spec.chart)),
        ];
        Record::value("state.releaseTemplateData", fields)
    }

    /// Renders a hook's text or the template of an output path.
    ///
    /// Besides `extra` it sees `.Environment`, `.Namespace` and `.State`, and with a release also
    /// `.Values` and all of that release's fields.
    pub fn render(
        &self,
        text: &str,
        extra: &[(&str, Value)],
        release: Option<&Release>,
    ) -> Result<String, Diagnostic> {
        let data = Map::default();
        data.insert("Environment".into(), self.shared.0.clone());
        data.insert("Namespace".into(), self.spec.namespace.as_str().into());
        data.insert("State".into(), self.names());
        if let Some(release) = release {
            data.insert("Values".into(), self.shared.1.clone());
            data.insert("Release".into(), Value::object(WholeRelease(release.clone())));
        }
        extra.iter().for_each(|(name, value)| _ = data.insert((*name).into(), value.clone()));
        self.render_with(text, &data.into())
    }

    pub fn render_with(&self, text: &str, data: &Value) -> Result<String, Diagnostic> {
        let rendered =
            self.helmfile.layers().render(&Source::new("template", text), data, &self.folder)?;
        Ok(rendered.text().to_owned())
    }

    /// The value that templates see as `.State`.
    fn names(&self) -> Value {
        let path = self.path.to_string_lossy();
        let digest = hex::encode(&Sha1::digest(path.as_bytes())[..4]);
        let extension = self.file.rfind(['.', '/']).filter(|at| self.file[*at..].starts_with('.'));
        let stem = &self.file[..extension.unwrap_or(self.file.len())];
        let names = [
            ("BaseName", stem),
            ("Path", &self.file),
            ("AbsPath", &path),
            ("AbsPathSHA1", &digest),
        ];
        Record::value("state.state", names.map(|(name, text)| (name, text.into())))
    }
}

fn labels(release: &Release) -> Value {
    let entries =
        release.labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into()));
    Map::of(Element::String, entries).into()
}

/// A release with every field, under Go's names for them.
struct WholeRelease(Release);

impl Object for WholeRelease {
    fn type_name(&self) -> &'static str {
        "*state.ReleaseSpec"
    }

    fn text(&self) -> Text {
        self.data().to_text()
    }

    fn data(&self) -> Value {
        Value::from_node(&self.0.to_node())
    }

    fn field(&self, name: &str) -> Option<Value> {
        let name = match name {
            "Labels" => return Some(labels(&self.0)),
            "SetValues" => "set",
            "SetStringValues" => "setString",
            other => other,
        };
        let (key, layout) =
            Release::LAYOUT.fields().iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(match (self.0.to_node().get(key), layout.shape) {
            (Some(node), _) => Value::from_node(node),
            _ if layout.is_pointer => Value::Nil,
            (_, Shape::Switch) => false.into(),
            (_, Shape::List) => List::of(Element::Any, []).into(),
            _ => "".into(),
        })
    }
}
