//! Files in the form of docker's `config.json`. What else they hold is left as it is.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Limits, Source};
use serde_json::{Map, Value, json};

use super::Credential;
use super::helper::Helper;
use crate::client::Host;

type Object = Map<String, Value>;

/// A file that does not exist is an empty one.
#[derive(Clone, Debug)]
pub struct AuthFile(pub PathBuf);

impl AuthFile {
    /// The login for the repository `path`. An entry for its namespace wins over its registry's.
    pub fn find(&self, host: &Host, path: &str) -> Result<Option<Credential>, Diagnostic> {
        let config = self.read()?;
        let in_file = |error: Diagnostic| error.context(self.0.display());
        if let Some(helper) = helper(&config, host)
            && let Some(credential) = helper.get().map_err(in_file)?
        {
            return Ok(Some(credential));
        }
        let entries = config.get("auths").and_then(Value::as_object).into_iter().flatten();
        let covers = |namespace: &&str| {
            namespace.is_empty() || format!("{path}/").starts_with(&format!("{namespace}/"))
        };
        let fitting =
            entries.filter_map(|(key, entry)| Some((namespace(key, host).filter(covers)?, entry)));
        let closest = fitting.max_by_key(|(namespace, _)| namespace.len());
        closest.map_or(Ok(None), |(_, entry)| credential(entry, host).map_err(in_file))
    }

    pub fn store(&self, host: &Host, user: &str, password: &str) -> Result<(), Diagnostic> {
        self.edit(|config| {
            let entry = match helper(config, host) {
                Some(helper) => helper.store(user, password).map(|()| json!({}))?,
                None => json!({"auth": BASE64_STANDARD.encode(format!("{user}:{password}"))}),
            };
            let entries = entries(config)?;
            entries.retain(|key, _| namespace(key, host) != Some(""));
            entries.insert(server(host), entry);
            Ok(())
        })
    }

    /// Returns whether there was a login to remove.
    pub fn remove(&self, host: &Host) -> Result<bool, Diagnostic> {
        if !self.0.exists() {
            return Ok(false);
        }
        self.edit(|config| {
            let erased = helper(config, host).map_or(Ok(false), |helper| helper.erase())?;
            let entries = entries(config)?;
            let before = entries.len();
            entries.retain(|key, _| namespace(key, host).is_none());
            Ok(erased || entries.len() < before)
        })
    }

    /// The registries that it has entries for.
    pub fn hosts(&self) -> Result<Vec<Host>, Diagnostic> {
        let mut config = self.read()?;
        Ok(entries(&mut config)?.keys().filter_map(|key| key.parse().ok()).collect())
    }

    fn read(&self) -> Result<Object, Diagnostic> {
        if !self.0.exists() {
            return Ok(Object::new());
        }
        // Neither error may quote the file.
        let source = Source::read(&self.0, Limits::default().file_bytes)
            .map_err(|error| Diagnostic { labels: Vec::new(), ..error })?;
        if source.text().trim().is_empty() {
            return Ok(Object::new());
        }
        serde_json::from_str(source.text()).map_err(|error| {
            let file = self.0.display();
            let line = error.line();
            Diagnostic::error(format!("{file} is no JSON object: see line {line}"))
                .help("mend it, or give another file with --authfile")
        })
    }

    fn edit<T>(
        &self,
        change: impl FnOnce(&mut Object) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        // Links are resolved, so that every process that edits this file takes the same lock.
        let path = self
            .0
            .canonicalize()
            .or_else(|_| std::path::absolute(&self.0))
            .map_err(Diagnostic::from_io)?;
        let _one_editor = lock_folder(path.parent().unwrap_or(&path))?;
        let mut config = self.read()?;
        let result = change(&mut config).map_err(|error| error.context(self.0.display()))?;
        let text = format!("{:#}\n", Value::Object(config));
        output::rewrite(&path, text.as_bytes(), Content::Secret)?;
        Ok(result)
    }
}

fn lock_folder(folder: &Path) -> Result<std::fs::File, Diagnostic> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let locked =
        made.and_then(|()| std::fs::File::open(folder)).and_then(|it| it.lock().map(|()| it));
    locked.map_err(|error| {
        Diagnostic::error(format!("cannot write in {}: {error}", folder.display()))
    })
}

fn entries(config: &mut Object) -> Result<&mut Object, Diagnostic> {
    let auths = config.entry("auths").or_insert(Value::Null);
    if auths.is_null() {
        *auths = json!({});
    }
    auths.as_object_mut().ok_or_else(|| Diagnostic::error("`auths` is no object"))
}

/// Returns the namespace of `host` that a key covers: empty for the whole registry, `None` for
/// another registry.
fn namespace<'a>(key: &'a str, host: &Host) -> Option<&'a str> {
    let path = key.split_once('/').filter(|_| !key.contains("://")).map_or("", |(_, path)| path);
    key.parse().is_ok_and(|named: Host| named == *host).then(|| path.trim_end_matches('/'))
}

fn server(host: &Host) -> String {
    if host.is_docker_hub() { "https://index.docker.io/v1/".to_owned() } else { host.to_string() }
}

fn helper<'a>(config: &'a Object, host: &Host) -> Option<Helper<'a>> {
    let helpers = config.get("credHelpers").and_then(Value::as_object);
    let own = helpers.into_iter().flatten().find(|(key, _)| namespace(key, host) == Some(""));
    let name = own.map(|(_, name)| name).or_else(|| config.get("credsStore"))?.as_str()?;
    (!name.is_empty()).then(|| Helper { name, server: server(host) })
}

fn credential(entry: &Value, host: &Host) -> Result<Option<Credential>, Diagnostic> {
    let field = |name: &str| entry.get(name)?.as_str().filter(|text| !text.is_empty());
    let password = |(user, password): (&str, &str)| Credential::Password {
        user: user.to_owned(),
        password: password.to_owned(),
    };
    if let Some(token) = field("identitytoken") {
        return Ok(Some(Credential::IdentityToken(token.to_owned())));
    }
    let Some(encoded) = field("auth") else {
        return Ok(field("username").zip(field("password")).map(password));
    };
    let decoded =
        BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.and_then(|text| text.split_once(':').map(password)).map(Some).ok_or_else(|| {
        Diagnostic::error(format!("the `auth` of {host} is not USER:PASSWORD in base64"))
            .help(format!("run `caulk login {host}`"))
    })
}
