//! The errors of a request, with the distribution protocol's codes.

use caulk_base::Diagnostic;
use serde_json::json;

use super::http::Response;
use super::{Event, OnEvent};

pub(super) enum Failure {
    Refused {
        status: u16,
        code: &'static str,
        message: String,
    },
    /// A fault of the server. Its message names local files, so it is logged and not sent to the
    /// client.
    Internal(Diagnostic),
}

impl Failure {
    pub(super) fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self::Refused { status, code, message: message.into() }
    }

    pub(super) fn into_response(self, events: OnEvent<'_>) -> Response {
        let (status, code, message) = match self {
            Self::Refused { status, code, message } => (status, code, message),
            Self::Internal(error) => {
                events(Event::Failed(&error));
                (500, "UNKNOWN", "the registry failed; see its log".to_owned())
            }
        };
        Response::new(status).json(&json!({"errors": [{"code": code, "message": message}]}))
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Internal(error)
    }
}
