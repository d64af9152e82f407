//! Trades a credential, or none, for a bearer token.

use std::io::Read;

use caulk_base::{Diagnostic, Limits};
use caulk_fetch::{Client, FetchError, Method, Request, Url, percent_encode};
use serde::Deserialize;

use super::Credential;

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

/// `parameters` are the service and the scopes. `None` means that the credential was refused.
pub(super) fn request(
    client: &Client,
    realm: Url,
    parameters: &[(&str, &str)],
    credential: Option<&Credential>,
) -> Result<Option<String>, FetchError> {
    let response = match credential {
        Some(Credential::IdentityToken(token)) => {
            let grant =
                [("grant_type", "refresh_token"), ("client_id", "caulk"), ("refresh_token", token)];
            let field = |(name, value): &(&str, &str)| format!("{name}={}", percent_encode(value));
            let form = grant.iter().chain(parameters).map(field).collect::<Vec<_>>().join("&");
            let open = || Ok(Box::new(form.as_bytes()) as Box<dyn Read>);
            let request = Request::new(Method::POST, realm)
                .header("content-type", "application/x-www-form-urlencoded")
                .secret_body(form.len() as u64, &open);
            client.send(&request)?
        }
        _ => {
            let url =
                parameters.iter().fold(realm, |url, (name, value)| url.with_parameter(name, value));
            let authorization = credential.and_then(Credential::basic_authorization);
            client.send(&Request::new(Method::GET, url).authorization(authorization))?
        }
    };
    match response.status() {
        400 | 401 | 403 => return Ok(None),
        _ if !response.is_success() => return Err(response.refusal()),
        _ => {}
    }
    let no_token = Diagnostic::error(format!("{} gave no token", response.url()));
    let grant = serde_json::from_slice(&response.bytes(Limits::default().file_bytes)?).ok();
    let token = grant.and_then(|Grant { token, access_token }| {
        token.into_iter().chain(access_token).find(|token| !token.is_empty())
    });
    Ok(Some(token.ok_or(no_token)?))
}
