//! The ways in which SOPS stores a file.

use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, Span};
use caulk_yaml::{Node, Scalar, Version};

use super::METADATA;
use crate::{Secrets, without_quotes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    /// Any other file, held whole as the `data` of a JSON object.
    Binary,
}

/// A decrypted file.
pub(crate) struct Plain {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) documents: Vec<Node>,
}

impl Format {
    pub(crate) fn of_name(name: &str) -> Self {
        name.rsplit_once('.').and_then(|(_, ending)| Self::named(ending)).unwrap_or(Self::Binary)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "yaml" | "yml" => Self::Yaml,
            "json" => Self::Json,
            "dotenv" | "env" => Self::Dotenv,
            "ini" => Self::Ini,
            "binary" => Self::Binary,
            _ => return None,
        })
    }

    /// The documents, with the format that they turn out to have.
    pub(super) fn parse(
        self,
        source: &Arc<Source>,
        limits: &Limits,
    ) -> Result<(Self, Vec<Node>), Diagnostic> {
        let is_dotenv = source.text().lines().any(|line| line.starts_with("sops_mac="));
        if self == Self::Ini {
            let refusal = format!("{}: SOPS files in INI form are not supported", source.name());
            return Err(Diagnostic::error(refusal).help("encrypt it as YAML, JSON or dotenv"));
        } else if self == Self::Dotenv || (self == Self::Binary && is_dotenv) {
            return Ok((Self::Dotenv, vec![dotenv(source)]));
        }
        // The file may not be encrypted after all.
        let documents =
            caulk_yaml::parse(source, limits).map_err(|it| without_quotes(it.into()))?;
        let is_wrapper = |document: &Node| {
            document.get("data").is_some_and(|data| data.as_str().is_some())
                && document.as_mapping().is_some_and(|mapping| mapping.len() == 2)
        };
        let is_misnamed = self == Self::Binary && !documents.first().is_some_and(is_wrapper);
        Ok((if is_misnamed { Self::Yaml } else { self }, documents))
    }
}

/// Its metadata is flattened into names such as `sops_age__list_0__map_enc`.
fn dotenv(source: &Arc<Source>) -> Node {
    let mut document = Node::mapping::<&str>([]);
    let mut metadata = Node::null();
    let mut start = 0;
    for line in source.text().split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        let span = Span::new(source, start..start + content.len());
        start += line.len();
        let Some((name, value)) = content.split_once('=').filter(|_| !line.starts_with('#')) else {
            continue;
        };
        let is_made = name.starts_with("sops_") || value.starts_with("ENC[");
        let value = if is_made { value.trim_end() } else { value };
        let value = Node::string(value.replace("\\n", "\n")).with_span(Some(span));
        match name.strip_prefix("sops_") {
            Some(path) => {
                let mut steps = path.split("__").take(MOST_STEPS);
                if let Some(place) = steps.try_fold(&mut metadata, step_into) {
                    *place = value;
                }
            }
            None => drop(document.insert(name, value)),
        }
    }
    document.insert(METADATA, metadata);
    document
}

/// Far more than real metadata has, so that a damaged file cannot ask for much memory.
const MOST_STEPS: usize = 16;
const MOST_KEYS: usize = 1000;

fn step_into<'a>(node: &'a mut Node, step: &str) -> Option<&'a mut Node> {
    if let Some(index) = step.strip_prefix("list_") {
        let index = index.parse::<usize>().ok().filter(|index| *index < MOST_KEYS)?;
        if node.is_null() {
            *node = Node::sequence([]);
        }
        let items = node.as_sequence_mut()?;
        items.resize(items.len().max(index + 1), Node::null());
        return items.get_mut(index);
    }
    let key = step.strip_prefix("map_").unwrap_or(step);
    if node.get(key).is_none() {
        node.insert(key, Node::null());
    }
    node.get_mut(key)
}

impl Plain {
    /// A file that was encrypted whole is read as YAML.
    pub(crate) fn into_documents(self, secrets: &Secrets) -> Result<Vec<Node>, Diagnostic> {
        if self.format != Format::Binary {
            return Ok(self.documents);
        }
        let source = Source::new(format!("{} (decrypted)", self.name), self.into_text());
        let documents = caulk_yaml::parse(&source, &secrets.settings.limits);
        let documents = documents.map_err(|error| without_quotes(error.into()))?;
        documents.iter().for_each(|document| secrets.mask.add_tree(document));
        Ok(documents)
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        let data = self.documents.first().and_then(|it| it.get("data")?.as_binary());
        data.filter(|_| self.format == Format::Binary).unwrap_or_else(|| self.into_text().into())
    }

    pub(crate) fn into_text(self) -> String {
        let first = self.documents.first().cloned().unwrap_or_default();
        let text = |node: &Node| node.as_str().unwrap_or_default().to_owned();
        match self.format {
            Format::Binary => first.get("data").map(text).unwrap_or_default(),
            Format::Dotenv => {
                let entries = first.as_mapping().into_iter().flatten();
                entries
                    .map(|(name, it)| format!("{name}={}\n", text(it).replace('\n', "\\n")))
                    .collect()
            }
            Format::Json => format!("{:#}\n", json(&first)),
            Format::Yaml | Format::Ini => caulk_yaml::emit_all(&self.documents),
        }
    }
}

fn json(node: &Node) -> serde_json::Value {
    match (node.scalar(Version::V1_2), node.as_mapping()) {
        (Some(Scalar::Str(text)), _) => text.into(),
        (Some(_), _) => node.as_str().and_then(|text| text.parse().ok()).unwrap_or_default(),
        (None, Some(mapping)) => mapping.iter().map(|(key, value)| (key, json(value))).collect(),
        (None, None) => node.as_sequence().unwrap_or_default().iter().map(json).collect(),
    }
}
