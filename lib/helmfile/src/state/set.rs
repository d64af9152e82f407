//! A release's `set`, `setString` and `env`, as helm's flags.

use caulk_base::Diagnostic;
use caulk_layers::join;
use caulk_template::Value;

use crate::{Release, SetItem, SetValue, State};

impl State {
    /// Each flag with its `name=value`. A value may be a secret.
    pub fn set_flags(&self, release: &Release) -> Result<Vec<(&'static str, String)>, Diagnostic> {
        let mut flags = Vec::new();
        let typed = release.set.iter().map(|set| ("--set", set));
        for (flag, set) in typed.chain(release.set_string.iter().map(|set| ("--set-string", set))) {
            let name = escape(&set.name);
            if flag == "--set" && set.value.is_empty() && !set.file.is_empty() {
                let path = join(&self.folder, &set.file);
                flags.push(("--set-file", format!("{name}={}", escape(&path.to_string_lossy()))));
            } else if let Some(value) =
                self.set_value(set).map_err(|error| error.at(set.written.span()))?
            {
                flags.push((flag, format!("{name}={value}")));
            }
        }
        for set in &release.env {
            let variable = self.helmfile.options().env.iter().rfind(|(name, _)| *name == set.value);
            let (_, value) = variable.ok_or_else(|| {
                Diagnostic::error(format!("the environment variable `{}` is not set", set.value))
                    .at(set.written.span())
            })?;
            flags.push(("--set", format!("{}={}", escape(&set.name), escape(value))));
        }
        Ok(flags)
    }

    /// As in helmfile, an empty value sets nothing.
    fn set_value(&self, set: &SetValue) -> Result<Option<String>, Diagnostic> {
        let resolve = |text: &String| {
            Ok::<_, Diagnostic>(escape(
                &self.helmfile.secrets().resolve_text(text, &self.working_folder)?,
            ))
        };
        if !set.value.is_empty() {
            return resolve(&set.value).map(Some);
        }
        let item = |item: &SetItem| match item {
            SetItem::Text(text) => resolve(text),
            SetItem::Data(node) => {
                Value::from_node(node).to_json().map(|it| escape(&it)).ok_or_else(|| {
                    Diagnostic::error("this item of `values` cannot be written as JSON")
                        .at(node.span())
                })
            }
        };
        let items = set.values.iter().map(item).collect::<Result<Vec<_>, _>>()?;
        Ok((!items.is_empty()).then(|| format!("{{{}}}", items.join(","))))
    }
}

fn escape(text: &str) -> String {
    text.replace('{', "\\{").replace('}', "\\}").replace(',', "\\,")
}
