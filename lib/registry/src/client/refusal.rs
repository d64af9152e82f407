//! Turns a registry's error response into a message.

use caulk_base::Limits;
use caulk_fetch::{FetchError, Response};
use serde::Deserialize;

const LONGEST_REASON: usize = 300;

#[derive(Deserialize)]
struct Body {
    errors: Vec<Reason>,
}

#[derive(Deserialize)]
struct Reason {
    #[serde(default)]
    message: String,
}

/// Returns a successful response, and turns any other into an error.
pub(super) fn accepted(response: Response) -> Result<Response, FetchError> {
    if response.is_success() {
        return Ok(response);
    }
    let mut error = response.refusal();
    let status = response.status();
    let bytes = response.bytes(Limits::default().file_bytes).unwrap_or_default();
    let body = serde_json::from_slice::<Body>(&bytes).ok();
    if let Some(reason) = body.and_then(|body| body.errors.into_iter().next()) {
        let reason: String = reason.message.chars().take(LONGEST_REASON).collect();
        error.diagnostic.message += &format!(": {reason}");
    }
    error.diagnostic.help = match status {
        403 => Some("use `caulk login` with a user who has the right"),
        404 => Some("check the image's name and tag"),
        405 => Some("the registry may be read-only"),
        413 => Some("raise the size limit of the registry, or of the proxy in front of it"),
        429 => Some("wait, or log in for a higher quota"),
        507 => Some("the registry's disk is full"),
        _ => None,
    }
    .map(str::to_owned);
    Err(error)
}
