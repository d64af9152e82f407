//! A connection to one registry, with the scheme and the login that it needs.

use std::sync::{Mutex, OnceLock};

use caulk_base::Diagnostic;
use caulk_fetch::{Client, ErrorKind, FetchError, Method, Request, Response, Url};

use super::challenge::Challenge;
use super::refusal::accepted;
use super::{AuthFile, Credential, Host, token};
use crate::lock;

pub(super) enum Login {
    Given(Credential),
    /// Looked up only if the registry asks, since a helper may be slow or absent.
    Stored {
        files: Vec<AuthFile>,
        path: String,
    },
}

pub(super) struct Session {
    pub(super) client: Client,
    /// The API's base URL, which ends in `/v2/`.
    pub(super) api: Url,
    host: Host,
    scope: Option<String>,
    login: Login,
    credential: OnceLock<Result<Option<Credential>, Diagnostic>>,
    authorization: Mutex<Option<String>>,
}

impl Session {
    pub(super) fn open(
        client: Client,
        host: &Host,
        scope: Option<String>,
        login: Login,
    ) -> Result<Self, Diagnostic> {
        let api = find_api(&client, host)?;
        let credential = OnceLock::new();
        let authorization = Mutex::default();
        Ok(Self { client, api, host: host.clone(), scope, login, credential, authorization })
    }

    /// Fails unless the registry accepts the login.
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        let request = Request::new(Method::GET, self.api.clone());
        Ok(self.client.retrying(|| self.send(request.clone()).and_then(accepted)).map(drop)?)
    }

    /// Sends a request, and logs in and repeats it if the registry asks for that.
    pub(super) fn send(&self, request: Request<'_>) -> Result<Response, FetchError> {
        // An upload can be handed to another host, which must not learn our login.
        if !request.url().has_origin_of(&self.api) {
            return self.client.send(&request);
        }
        let wants_login = |response: &Response| {
            response.status() == 401 && response.url().has_origin_of(&self.api)
        };
        let authorization = lock(&self.authorization).clone();
        let response = self.client.send(&request.clone().authorization(authorization))?;
        if !wants_login(&response) {
            return Ok(response);
        }
        let authorization = self.answer(&response)?.ok_or_else(|| self.refused())?;
        *lock(&self.authorization) = Some(authorization.clone());
        let response = self.client.send(&request.authorization(Some(authorization)))?;
        if wants_login(&response) { Err(self.refused().into()) } else { Ok(response) }
    }

    /// The `Authorization` that meets the challenge in `response`, if we can get one.
    fn answer(&self, response: &Response) -> Result<Option<String>, FetchError> {
        let challenge =
            Challenge::choose(response.headers("www-authenticate")).ok_or_else(|| {
                Diagnostic::error(format!(
                    "{} asks for a login that is neither Basic nor Bearer",
                    self.host
                ))
            })?;
        let credential = self.credential()?;
        let Challenge::Bearer { realm, service, scope } = challenge else {
            return Ok(credential.and_then(Credential::basic_authorization));
        };
        let realm = self.api.join(&realm).map_err(|error| error.context("the token service"))?;
        self.client.refuse_downgrade(&self.api, &realm)?;
        let mut scopes: Vec<&str> =
            self.scope.iter().chain(&scope).flat_map(|s| s.split(' ')).collect();
        scopes.dedup();
        let service = service.as_deref().map(|service| ("service", service));
        let parameters: Vec<_> =
            service.into_iter().chain(scopes.into_iter().map(|s| ("scope", s))).collect();
        let token = token::request(&self.client, realm, &parameters, credential)?;
        Ok(token.map(|token| format!("Bearer {token}")))
    }

    fn credential(&self) -> Result<Option<&Credential>, Diagnostic> {
        let found = self.credential.get_or_init(|| match &self.login {
            Login::Given(credential) => Ok(Some(credential.clone())),
            Login::Stored { files, path } => {
                files.iter().find_map(|file| file.find(&self.host, path).transpose()).transpose()
            }
        });
        found.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn refused(&self) -> Diagnostic {
        let host = &self.host;
        match self.credential() {
            Ok(Some(credential)) => {
                Diagnostic::error(format!("{host} refused the login of {}", credential.user()))
                    .help("check the password and its shell quoting, and the user's rights")
            }
            _ => Diagnostic::error(format!("{host} wants a login"))
                .help(format!("run `caulk login {host}`, and check the image's name")),
        }
    }
}

/// Plain HTTP is for this machine, and for users who have turned verification off.
fn find_api(client: &Client, host: &Host) -> Result<Url, Diagnostic> {
    let secure = host.api("https")?;
    let may_be_plain = client.options().trust.skips_verification || secure.is_loopback();
    let answers = |api: Url| client.send(&Request::new(Method::GET, api.clone())).map(|_| api);
    let found = client.retrying(|| match answers(secure.clone()) {
        Err(error) if may_be_plain && error.kind != ErrorKind::Final => {
            let is_plain = error.kind == ErrorKind::NotTls;
            answers(host.api("http")?).map_err(|plain| if is_plain { plain } else { error })
        }
        result => result,
    });
    Ok(found?)
}
