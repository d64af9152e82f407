//! What each back end gives: a whole text, or a document to take a `#/key` from.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use caulk_base::{Diagnostic, Source};
use caulk_yaml::Node;

use super::{Reference, Resolver, envsubst, scalar_text};
use crate::program::Program;
use crate::sops::{self, Format, Plain};
use crate::without_quotes;

const EXEC_TIMEOUT_SECONDS: u64 = 30;

impl Resolver<'_> {
    pub(super) fn whole(&self, reference: &Reference<'_>) -> Result<Node, Diagnostic> {
        let settings = &self.secrets.settings;
        let path = reference.trimmed_path();
        Ok(Node::string(match reference.backend {
            "echo" => path.to_owned(),
            "env" => settings.env.get(path).cloned().ok_or_else(|| {
                Diagnostic::error("the variable is not set").help(format!("export {path}"))
            })?,
            "envsubst" => envsubst::expand(path, &settings.env)?,
            "exec" => self.exec(reference)?,
            "file" => encoded(reference, self.file(path)?)?,
            "sops" => encoded(reference, self.sops(reference, Format::Binary)?.into_bytes())?,
            "vault" | "openbao" => {
                let (secret, key) = path.rsplit_once('/').unwrap_or(("", path));
                let secret = self.secrets.cache.vault.read(settings, reference, secret)?;
                let missing = || Diagnostic::error(format!("the secret has no key `{key}`"));
                let value = scalar_text(secret.get(key).ok_or_else(missing)?)?;
                decoded(reference, value)?
            }
            other => {
                return Err(Diagnostic::error(format!("the back end `{other}` is not supported"))
                    .help("use file, env, envsubst, sops, exec, echo, vault or openbao"));
            }
        }))
    }

    pub(super) fn document(&self, reference: &Reference<'_>) -> Result<Node, Diagnostic> {
        let path = reference.trimmed_path();
        match reference.backend {
            "echo" => {
                let mut words = path.rsplit('/');
                let value = Node::string(words.next().unwrap_or_default());
                Ok(words.fold(value, |value, key| Node::mapping([(key, value)])))
            }
            "sops" => {
                let documents = self.sops(reference, Format::Yaml)?.into_documents(self.secrets)?;
                Ok(documents.into_iter().next().unwrap_or_default())
            }
            "vault" | "openbao" => {
                let vault = &self.secrets.cache.vault;
                vault.read(&self.secrets.settings, reference, path).map(Arc::unwrap_or_clone)
            }
            "file" => {
                let source = Source::decode(path, &self.file(path)?).map_err(without_quotes)?;
                self.parse(path, source.text().to_owned())
            }
            _ => self.parse("its text", scalar_text(&self.whole(reference)?)?),
        }
    }

    pub(super) fn parse(&self, name: &str, text: String) -> Result<Node, Diagnostic> {
        let documents = caulk_yaml::parse(&Source::new(name, text), &self.secrets.settings.limits);
        let documents = documents.map_err(|error| without_quotes(error.into()))?;
        Ok(documents.into_iter().next().unwrap_or_default())
    }

    fn file(&self, path: &str) -> Result<Vec<u8>, Diagnostic> {
        let limit = self.secrets.settings.limits.file_bytes;
        let mut bytes = Vec::new();
        caulk_base::input::note(&self.folder.join(path));
        fs_err::File::open(self.folder.join(path))
            .and_then(|file| {
                file.take((limit.value as u64).saturating_add(1)).read_to_end(&mut bytes)
            })
            .map_err(Diagnostic::from_io)?;
        limit.check(bytes.len()).map(|()| bytes)
    }

    fn sops(&self, reference: &Reference<'_>, usual: Format) -> Result<Plain, Diagnostic> {
        let path = reference.trimmed_path();
        let format = match reference.option("format") {
            Some(name) => Format::named(name).ok_or_else(|| bad_option("format", name))?,
            None if Format::of_name(path) == Format::Dotenv => Format::Dotenv,
            None => usual,
        };
        let source = match reference.option("key_type").unwrap_or("filepath") {
            "filepath" => Source::decode(path, &self.file(path)?)?,
            "base64" => {
                let bytes = BASE64_URL_SAFE.decode(path);
                Source::decode(
                    "its text",
                    &bytes.map_err(|_| Diagnostic::error("it is not base64"))?,
                )?
            }
            other => return Err(bad_option("key_type", other)),
        };
        sops::decrypt(self.secrets, &source, format)
    }

    fn exec(&self, reference: &Reference<'_>) -> Result<String, Diagnostic> {
        if self.secrets.settings.refuses_exec {
            return Err(Diagnostic::error("running programs is turned off")
                .help("unset HELMFILE_DISABLE_INSECURE_FEATURES"));
        }
        let path = reference.trimmed_path();
        let is_file = path.starts_with('/') || path.starts_with("./") || path.starts_with("../");
        let mut words = if is_file { vec![path] } else { path.split('/').collect() };
        words.extend(reference.option("args").into_iter().flat_map(|list| list.split(',')));
        let env = (reference.options.iter())
            .filter_map(|(name, value)| Some((name.strip_prefix("env_")?, value.as_str())));
        let seconds = reference.option("timeout").and_then(|text| text.parse::<u32>().ok());
        let seconds = seconds.filter(|it| *it > 0).map_or(EXEC_TIMEOUT_SECONDS, u64::from);
        let program = Program {
            words: words.into_iter().map(str::to_owned).collect(),
            env: env.collect(),
            folder: self.folder,
            timeout: Some(Duration::from_secs(seconds)),
        };
        let output = program.output()?;
        let keeps_end = reference.option("trim") == Some("false");
        Ok(if keeps_end { output } else { output.trim_ascii_end().to_owned() })
    }
}

fn encoded(reference: &Reference<'_>, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    match reference.option("encode").unwrap_or("raw") {
        "base64" => Ok(BASE64_STANDARD.encode(bytes)),
        "raw" => String::from_utf8(bytes)
            .map_err(|_| Diagnostic::error("it is not UTF-8 text").help("add `?encode=base64`")),
        other => Err(bad_option("encode", other)),
    }
}

fn decoded(reference: &Reference<'_>, text: String) -> Result<String, Diagnostic> {
    match reference.option("decode").unwrap_or("raw") {
        "raw" => encoded(reference, text.into()),
        "base64" => match BASE64_STANDARD.decode(text) {
            Ok(bytes) => encoded(reference, bytes),
            Err(_) => Err(Diagnostic::error("the value is not base64")),
        },
        other => Err(bad_option("decode", other)),
    }
}

pub(super) fn bad_option(name: &str, value: &str) -> Diagnostic {
    Diagnostic::error(format!("`{name}={value}` is not supported"))
}
