//! Logins for registries, kept as docker, podman and sealos keep them.

mod auth_file;
mod helper;

pub use auth_file::AuthFile;

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq)]
pub enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// An OAuth refresh token, which some registries leave in place of a password.
    IdentityToken(String),
}

/// The user name by which credential helpers mark an identity token.
const TOKEN_USER: &str = "<token>";

impl Credential {
    pub fn user(&self) -> &str {
        match self {
            Self::Password { user, .. } => user,
            Self::IdentityToken(_) => TOKEN_USER,
        }
    }

    pub(super) fn basic_authorization(&self) -> Option<String> {
        match self {
            Self::Password { user, password } => {
                Some(caulk_fetch::basic_authorization(user, password))
            }
            Self::IdentityToken(_) => None,
        }
    }
}
