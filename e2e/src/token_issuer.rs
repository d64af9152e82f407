//! Stands in for the token service of a registry such as Harbor. Debian's registry checks its tokens.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::{Outcome, WebRequest, WebServer, reply};

const SIGN: &str = r#"
    encode() { basenc --base64url -w0 | tr -d =; }
    chain=$(openssl x509 -in token.crt -outform DER | base64 -w0)
    text=$(printf '{"alg":"RS256","x5c":["%s"]}' "$chain" | encode).$(printf %s "$1" | encode)
    printf %s.%s "$text" "$(printf %s "$text" | openssl dgst -sha256 -sign token.key | encode)""#;

pub struct TokenIssuer {
    pub server: WebServer,
    folder: PathBuf,
}

impl TokenIssuer {
    /// It gives this user all that is asked for, and anybody else nothing. Its key lies in `folder`.
    pub fn start(folder: &Path, user: &str, password: &str) -> Self {
        let make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tokens -keyout token.key -out token.crt";
        shell(folder, make, "");
        let login = shell(folder, r#"printf %s "$1" | base64 -w0"#, &format!("{user}:{password}"));
        let keys = folder.to_owned();
        let server = WebServer::start(move |request| {
            if request.header("authorization") != Some(&format!("Basic {login}")) {
                return reply(401, &[], "");
            }
            reply(200, &[], json!({"token": Self::sign(&keys, &scopes(request))}).to_string())
        });
        Self { server, folder: folder.to_owned() }
    }

    /// The registry's `auth.token`, for an issuer that clients reach at `address`.
    pub fn settings(&self, address: impl Display) -> Value {
        json!({
            "realm": format!("http://{address}/token"), "service": "hub", "issuer": "test",
            "rootcertbundle": self.folder.join("token.crt"),
        })
    }

    fn sign(folder: &Path, access: &[Value]) -> String {
        let claims = json!({
            "iss": "test", "aud": "hub", "sub": "user", "nbf": 0, "exp": u32::MAX, "access": access,
        });
        shell(folder, SIGN, &claims.to_string())
    }
}

fn scopes(request: &WebRequest) -> Vec<Value> {
    let query = request.target.replace("%3A", ":").replace("%2F", "/").replace("%2C", ",");
    let scopes = query.split(['?', '&']).filter_map(|it| it.strip_prefix("scope=repository:"));
    let access = |(name, actions): (&str, &str)| json!({"type": "repository", "name": name, "actions": actions.split(',').collect::<Vec<_>>()});
    scopes.filter_map(|scope| scope.rsplit_once(':')).map(access).collect()
}

fn shell(folder: &Path, script: &str, argument: &str) -> String {
    let mut shell = Command::new("sh");
    Outcome::of(shell.args(["-ec", script, "sh", argument]).current_dir(folder)).succeeds().stdout
}
