//! Makes, updates and removes the Secrets with which Pods pull from the site's registry.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Diagnostic;
use caulk_objects::live::Live;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Wrapper, output_of};
use crate::terminal;

/// Its value is the id of the cluster that made the Secret.
const OWNER: &str = "caulk/pull-secret-of";
const ACCOUNT: &str = "serviceaccount/default";
/// Kubernetes makes and edits a new namespace's ServiceAccount at the same time.
const TRIES: usize = 5;
const PAUSE: Duration = Duration::from_millis(500);

/// `None` is the namespace of the command.
pub(super) type Namespaces = BTreeSet<Option<String>>;

/// Where the wrapped command acts.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Connection {
    /// kubectl's flags for the same cluster and user.
    pub(super) flags: Vec<String>,
    pub(super) namespace: Option<String>,
    pub(super) is_dry_run: bool,
}

pub(super) struct Secrets<'a> {
    wrapper: &'a Wrapper,
    connection: &'a Connection,
    name: &'a str,
    owner: &'a str,
}

/// Runs the command, and gives each of the `wanted` namespaces its Secret as soon as it exists. The
/// command may make a namespace, and then wait for Pods in it.
pub(super) fn run_with_secrets(
    wrapper: &Wrapper,
    connection: &Connection,
    command: &duct::Expression,
    wanted: impl Fn() -> Namespaces,
) -> Result<ExitCode, Diagnostic> {
    let secrets = Secrets::of(wrapper, connection);
    let mut done = Namespaces::new();
    let mut give = || -> Result<(), Diagnostic> {
        if let Some(secrets) = &secrets {
            done.extend(secrets.give_to_all(&(&wanted() - &done))?);
        }
        Ok(())
    };
    give()?;
    let running = command.unchecked().start().map_err(Diagnostic::from_io)?;
    let mut given = Ok(());
    loop {
        let ended = running.wait_timeout(PAUSE).map_err(Diagnostic::from_io)?;
        given = given.and_then(|()| give());
        if let Some(status) = ended.map(|output| output.status) {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return given.map(|()| code.and_then(|it| u8::try_from(it).ok()).unwrap_or(1).into());
        }
    }
}

impl<'a> Secrets<'a> {
    /// Gives `None` where caulk is to make none.
    pub(super) fn of(wrapper: &'a Wrapper, connection: &'a Connection) -> Option<Self> {
        let name = wrapper.relocation.pull_secret.as_ref()?;
        let owner = wrapper.relocation.secret_owner.as_ref()?;
        (!connection.is_dry_run).then_some(Self { wrapper, connection, name, owner })
    }

    /// Returns those of the namespaces that exist.
    pub(super) fn give_to_all(&self, namespaces: &Namespaces) -> Result<Namespaces, Diagnostic> {
        let mut done = Namespaces::new();
        for namespace in namespaces {
            match self.retrying(|| self.give(namespace.as_deref())) {
                Ok(()) => _ = done.insert(namespace.clone()),
                Err(error) if error.message.contains("(NotFound)") => {}
                Err(error) => {
                    return Err(error.context("cannot make the pull Secret").help(
                        "it needs kubectl, and the right to write Secrets and ServiceAccounts; \
                         or name a Secret of the site's in externalRegistry.pullSecret",
                    ));
                }
            }
        }
        Ok(done)
    }

    pub(super) fn update_all(&self) -> Result<(), Diagnostic> {
        self.give_to_all(&self.holders()?).map(drop)
    }

    pub(super) fn remove_all(&self) -> Result<(), Diagnostic> {
        for namespace in self.holders()? {
            let namespace = namespace.as_deref();
            self.retrying(|| {
                for account in self.get(namespace, &[ACCOUNT])? {
                    let mut account = account.value;
                    let Some(list) = account["imagePullSecrets"].as_array_mut() else { continue };
                    list.retain(|secret| secret["name"] != self.name);
                    self.kubectl(namespace, &["replace", "--filename=-"], &account)?;
                }
                Ok(())
            })?;
            let delete = ["delete", "--ignore-not-found", "secret", self.name];
            terminal::print(self.kubectl(namespace, &delete, &Value::Null)?)?;
        }
        Ok(())
    }

    /// The ServiceAccount comes first. An operator needs the Secret to start, so each Pod that it
    /// starts finds the account ready.
    fn give(&self, namespace: Option<&str>) -> Result<(), Diagnostic> {
        let found = self.get(namespace, &[ACCOUNT, &format!("secret/{}", self.name)])?;
        let of_kind = |kind: &str| {
            let live = found.iter().find(|live| live.object.kind == kind);
            live.map(|live| live.value.clone())
        };
        let write = |exists: bool, object: &Value| {
            let verb = if exists { "replace" } else { "create" };
            self.kubectl(namespace, &[verb, "--filename=-"], object).map(drop)
        };

        let account = of_kind("ServiceAccount");
        let exists = account.is_some();
        let mut account = account.unwrap_or_else(|| {
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        });
        let mut list = account["imagePullSecrets"].as_array().cloned().unwrap_or_default();
        if !list.iter().any(|secret| secret["name"] == self.name) {
            list.push(json!({"name": self.name}));
            account["imagePullSecrets"] = list.into();
            write(exists, &account)?;
        }

        let wanted = self.secret()?;
        match of_kind("Secret") {
            Some(there) if there["metadata"]["labels"][OWNER] != self.owner => Ok(()),
            Some(there) if there["data"] == wanted["data"] => Ok(()),
            there => write(there.is_some(), &wanted),
        }
    }

    fn secret(&self) -> Result<Value, Diagnostic> {
        let auth = env::var("CAULK_REGISTRY_AUTH").map_err(|_| {
            Diagnostic::error("a script has taken CAULK_REGISTRY_AUTH out of its env")
        })?;
        let host = self.wrapper.relocation.registry.split('/').next().unwrap_or_default();
        let config = json!({"auths": {host: {"auth": auth}}});
        Ok(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.name, "labels": {OWNER: self.owner}},
            "type": "kubernetes.io/dockerconfigjson",
            "data": {".dockerconfigjson": BASE64_STANDARD.encode(config.to_string())},
        }))
    }

    /// The namespaces that have the Secret.
    fn holders(&self) -> Result<Namespaces, Diagnostic> {
        let selector = format!("--selector={OWNER}={}", self.owner);
        let found = match self.get(None, &["secrets", &selector, "--all-namespaces"]) {
            Err(error) if error.message.contains("(Forbidden)") => {
                terminal::say("this user may not list all Secrets, so only its namespace is seen");
                self.get(None, &["secrets", &selector])
            }
            found => found,
        };
        Ok(found?.into_iter().map(|secret| secret.object.namespace).collect())
    }

    fn retrying(&self, act: impl Fn() -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        let has_lost_race = |outcome: &Result<(), Diagnostic>| {
            let causes = ["(Conflict)", "(AlreadyExists)"];
            outcome.as_ref().is_err_and(|it| causes.iter().any(|cause| it.message.contains(cause)))
        };
        (1..TRIES).map(|_| act()).find(|outcome| !has_lost_race(outcome)).unwrap_or_else(act)
    }

    fn get(&self, namespace: Option<&str>, what: &[&str]) -> Result<Vec<Live>, Diagnostic> {
        let words = [&["get", "--ignore-not-found", "--output=json"], what].concat();
        let printed = self.kubectl(namespace, &words, &Value::Null)?;
        Ok(serde_json::from_str(&printed).map(Live::all_in).unwrap_or_default())
    }

    fn kubectl(
        &self,
        namespace: Option<&str>,
        words: &[&str],
        input: &Value,
    ) -> Result<String, Diagnostic> {
        let namespace = namespace.or(self.connection.namespace.as_deref());
        let namespace = namespace.map(|name| format!("--namespace={name}"));
        let flags = self.connection.flags.iter().chain(&namespace).map(String::as_str);
        let words = words.iter().copied().chain(flags).chain(["--request-timeout=30s"]);
        output_of(&duct::cmd(self.wrapper.real("kubectl")?, words).stdin_bytes(input.to_string()))
    }
}
