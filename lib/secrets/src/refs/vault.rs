//! Reads from a key-value engine, version 1 or 2, of Vault or OpenBao.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, Limit};
use caulk_fetch::{Client, ErrorKind, Method, Request, Url, percent_encode};
use caulk_yaml::Node;
use serde_json::{Value, json};

use super::Reference;
use super::backends::bad_option;
use crate::Settings;

const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// One login for each set of options.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, Session>>);

struct Session {
    client: Client,
    address: String,
    namespace: Option<String>,
    token: Option<String>,
    /// Secrets are cached by path, since many references may each name one key of the same secret.
    secrets: HashMap<String, Arc<Node>>,
    limit: Limit,
}

impl Sessions {
    pub(super) fn read(
        &self,
        settings: &Settings,
        reference: &Reference<'_>,
        path: &str,
    ) -> Result<Arc<Node>, Diagnostic> {
        let mut sessions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let session = match sessions.entry(format!("{}?{}", reference.backend, reference.query)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Options { settings, reference }.log_in()?),
        };
        if let Some(secret) = session.secrets.get(path) {
            return Ok(Arc::clone(secret));
        }
        let data = session.read(path.trim_start_matches('/'), reference.option("version"))?;
        let secret = Arc::new(caulk_yaml::to_node(&data)?);
        session.secrets.insert(path.to_owned(), Arc::clone(&secret));
        Ok(secret)
    }
}

impl Session {
    fn read(&self, path: &str, version: Option<&str>) -> Result<Value, Diagnostic> {
        let mount = self.ask(&format!("sys/internal/ui/mounts/{path}"), None, None)?;
        let mount = &mount.unwrap_or_default()["data"];
        let is_versioned = mount["options"]["version"] == "2";
        let root = mount["path"].as_str().unwrap_or_default();
        let path = match path.strip_prefix(root).filter(|_| is_versioned) {
            Some(below) => format!("{root}data/{below}"),
            None => path.to_owned(),
        };
        let absent = || Diagnostic::error(format!("{} has no secret at {path}", self.address));
        let mut answer = self.ask(&path, version, None)?.ok_or_else(absent)?;
        let data = answer.pointer_mut(if is_versioned { "/data/data" } else { "/data" });
        data.map(Value::take).filter(Value::is_object).ok_or_else(absent)
    }

    /// Sends a request to Vault. Returns `None` if the path does not exist.
    fn ask(
        &self,
        path: &str,
        version: Option<&str>,
        login: Option<Value>,
    ) -> Result<Option<Value>, Diagnostic> {
        let path: Vec<String> = path.split('/').map(percent_encode).collect();
        let url: Url = format!("{}/v1/{}", self.address, path.join("/")).parse()?;
        let url = version.into_iter().fold(url, |url, it| url.with_parameter("version", it));
        let body = login.map(|login| login.to_string().into_bytes());
        let open = || Ok(Box::new(body.as_deref().unwrap_or_default()) as Box<dyn Read>);
        let mut request = match &body {
            Some(body) => Request::new(Method::POST, url).secret_body(body.len() as u64, &open),
            None => Request::new(Method::GET, url),
        };
        // Unlike X-Vault-Token, this header follows no redirect to another host.
        request = request.authorization(self.token.as_ref().map(|token| format!("Bearer {token}")));
        if let Some(namespace) = &self.namespace {
            request = request.header("x-vault-namespace", namespace);
        }
        let response = self.client.send(&request).map_err(|error| match error.kind {
            // The usual help names flags that only registries have.
            ErrorKind::Final | ErrorKind::NotTls => {
                error.diagnostic.help("check VAULT_ADDR and VAULT_CACERT")
            }
            _ => error.diagnostic,
        })?;
        let refusal = (!response.is_success()).then(|| Diagnostic::from(response.refusal()));
        if response.status() == 404 {
            return Ok(None);
        }
        let answer: Value =
            serde_json::from_slice(&response.bytes(self.limit)?).unwrap_or_default();
        let Some(mut refusal) = refusal else { return Ok(Some(answer)) };
        let reasons = answer["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        reasons.for_each(|reason| refusal.message += &format!(": {}", reason.trim()));
        Err(refusal.help("check the token or login, and its policy"))
    }
}

/// Each option comes from the reference's query, or else from an environment variable.
struct Options<'a> {
    settings: &'a Settings,
    reference: &'a Reference<'a>,
}

impl Options<'_> {
    fn log_in(&self) -> Result<Session, Diagnostic> {
        let mut session = self.connect()?;
        let role = self.get("role_id").unwrap_or_default();
        let mount = |name, usual| self.var(name).unwrap_or(usual).trim_matches('/');
        let (path, login) = match self.get("auth_method").unwrap_or("token") {
            "token" => return Ok(Session { token: self.token()?, ..session }),
            "approle" => (
                format!("{}/login", mount("LOGIN_MOUNT_POINT", "approle")),
                json!({"role_id": role, "secret_id": self.get("secret_id").unwrap_or_default()}),
            ),
            "kubernetes" => {
                let file = self.var("KUBERNETES_JWT_TOKEN_PATH").unwrap_or(SERVICE_ACCOUNT_TOKEN);
                let jwt = self.settings.read_private(Path::new(file))?;
                let path = format!("{}/login", mount("KUBERNETES_MOUNT_POINT", "kubernetes"));
                (path, json!({"role": role, "jwt": jwt.trim()}))
            }
            "userpass" => {
                let password =
                    self.credential(self.get("password_env"), self.get("password_file"))?;
                let user = self.get("username").unwrap_or_default();
                let path = format!("{}/login/{user}", mount("LOGIN_MOUNT_POINT", "userpass"));
                (path, json!({"password": password.unwrap_or_default()}))
            }
            other => return Err(bad_option("auth_method", other)),
        };
        let answer = session.ask(&format!("auth/{path}"), None, Some(login))?.unwrap_or_default();
        let token = answer["auth"]["client_token"].as_str();
        let refused = || Diagnostic::error(format!("the login at auth/{path} gave no token"));
        session.token = Some(token.ok_or_else(refused)?.to_owned());
        Ok(session)
    }

    fn connect(&self) -> Result<Session, Diagnostic> {
        let option = |name| self.reference.option(name);
        let by_host =
            option("host").map(|it| format!("{}://{it}", option("proto").unwrap_or("https")));
        let address = option("address").or(by_host.as_deref()).or(self.var("ADDR"));
        let address = address.ok_or_else(|| {
            Diagnostic::error("the server's address is not known")
                .help(format!("set {}_ADDR, or add `?address=URL`", self.prefix()))
        })?;
        let mut http = self.settings.http.clone();
        http.trust.skips_verification = matches!(self.var("SKIP_VERIFY"), Some("1" | "true"));
        self.var("CACERT").map(|file| http.trust.add_authorities(Path::new(file))).transpose()?;
        if let (Some(certificate), Some(key)) = (self.var("CLIENT_CERT"), self.var("CLIENT_KEY")) {
            http.trust.set_identity(Path::new(certificate), Path::new(key))?;
        }
        Ok(Session {
            client: Client::new(http),
            address: address.trim_end_matches('/').to_owned(),
            namespace: self.get("namespace").map(str::to_owned),
            token: None,
            secrets: HashMap::new(),
            limit: self.settings.limits.file_bytes,
        })
    }

    fn token(&self) -> Result<Option<String>, Diagnostic> {
        let option = |name| self.reference.option(name);
        let named = self.credential(option("token_env"), option("token_file"))?;
        let from_file = || {
            let name = format!(".{}-token", self.prefix().to_lowercase());
            let file = self.var("TOKEN_FILE").map(PathBuf::from);
            self.settings
                .read_private(&file.or_else(|| Some(self.settings.home()?.join(name)))?)
                .ok()
        };
        let token = named.or_else(|| self.var("TOKEN").map(str::to_owned)).or_else(from_file);
        Ok(token.map(|token| token.trim().to_owned()))
    }

    fn credential(
        &self,
        var: Option<&str>,
        file: Option<&str>,
    ) -> Result<Option<String>, Diagnostic> {
        match (var, file) {
            (Some(name), _) => match self.settings.var(name) {
                Some(value) => Ok(Some(value.to_owned())),
                None => Err(Diagnostic::error(format!("{name} is not set"))),
            },
            (None, Some(file)) => {
                let text = self.settings.read_private(Path::new(file))?;
                Ok(Some(text.trim_end_matches(['\r', '\n']).to_owned()))
            }
            (None, None) => Ok(None),
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.reference.option(name).or_else(|| self.var(&name.to_uppercase()))
    }

    fn var(&self, name: &str) -> Option<&str> {
        self.settings.var(&format!("{}_{name}", self.prefix()))
    }

    fn prefix(&self) -> &'static str {
        if self.reference.backend == "openbao" { "BAO" } else { "VAULT" }
    }
}
