//! Decides whether Secrets are encrypted, an audit log is kept, and the CIS profile holds.
//!
//! The file decides where it speaks. Otherwise a cluster keeps what it has, and a new one from
//! caulk's image gets the first two.

use caulk_base::Diagnostic;
use caulk_kubeadm::Documents;
use caulk_kubeadm::paths::{AUDIT_POLICY_FILE, ENCRYPTION_FILE};
use caulk_kubeadm::safeguards::{AUDIT_POLICY_FLAG, ENCRYPTION_FLAG};
use caulk_spec::record::{Encryption, Safeguards};
use caulk_spec::{Profile, Record};

#[derive(Clone, Copy, Debug)]
pub(crate) struct WantedSafeguards {
    pub(crate) encrypts_secrets: bool,
    pub(crate) keeps_audit_log: bool,
    pub(crate) follows_cis: bool,
    /// A cluster that was made without it does not gain it.
    pub(crate) may_have_admission_policy: bool,
}

impl WantedSafeguards {
    /// `given` are the documents of the image and the Spec, which may do either in their own way.
    pub(super) fn decide(
        record: &Record,
        is_caulks_image: bool,
        given: &Documents,
    ) -> Result<Self, Diagnostic> {
        let spec = &record.spec;
        let follows_cis = spec.profile == Some(Profile::Cis);
        let recorded = record.kubernetes.as_ref().map(|state| state.safeguards);
        let is_default = is_caulks_image && recorded.is_none();
        let has = recorded.unwrap_or_default();

        let own_key = encryption_file(given);
        let their_key = given.api_server_flag(ENCRYPTION_FLAG);
        let has_encryption = has.encryption != Encryption::Off;
        if has_encryption && spec.secrets_encryption == Some(false) {
            return Err(Diagnostic::error(
                "the cluster's Secrets are encrypted, and that cannot be undone",
            )
            .help("remove spec.secretsEncryption"));
        }
        if let Some(file) = their_key.filter(|file| *file != own_key) {
            if has_encryption {
                return Err(Diagnostic::error(format!(
                    "the cluster's Secrets need the key in {own_key}, and {ENCRYPTION_FLAG} names {file}"
                ))
                .help(format!("remove that flag, and add your provider to {own_key} on each master")));
            }
            refuse_both(spec.secrets_encryption, "secretsEncryption", ENCRYPTION_FLAG)?;
        }
        let asks_encryption = spec.secrets_encryption.unwrap_or(is_default || follows_cis);

        // A cluster that caulk has made, and that was then adopted, names caulk's own file.
        let their_policy = given.api_server_flag(AUDIT_POLICY_FLAG);
        let names_own_policy = their_policy == Some(AUDIT_POLICY_FILE)
            && record.kubernetes.as_ref().is_some_and(|state| !state.inherited.is_empty())
            && given.has_audit_mounts();
        let has_their_policy = their_policy.is_some() && !names_own_policy;
        if has_their_policy {
            refuse_both(spec.audit_log, "auditLog", AUDIT_POLICY_FLAG)?;
        }
        let keeps_audit_log = has.audit_log || is_default || follows_cis || names_own_policy;
        Ok(Self {
            encrypts_secrets: has_encryption || (asks_encryption && their_key.is_none()),
            keeps_audit_log: spec.audit_log.unwrap_or(keeps_audit_log) && !has_their_policy,
            follows_cis,
            may_have_admission_policy: has.admission_policy || is_default,
        })
    }

    /// The settings, which lie below those that are `given`.
    pub(super) fn documents(self, given: &Documents) -> Documents {
        self.choose([
            Documents::encryption(&encryption_file(given)),
            Documents::audit_log(),
            Documents::cis(),
        ])
    }

    /// What stands for those settings in fingerprints.
    pub(super) fn marks(self) -> Documents {
        self.choose([
            Documents::mark("encryption", false),
            Documents::mark("audit", false),
            Documents::mark("cis", true),
        ])
    }

    fn choose(self, layers: [Documents; 3]) -> Documents {
        let are_on = [self.encrypts_secrets, self.keeps_audit_log, self.follows_cis];
        let mut chosen = Documents::default();
        layers
            .iter()
            .zip(are_on)
            .filter(|(_, is_on)| *is_on)
            .for_each(|(it, _)| chosen.overlay(it));
        chosen
    }

    /// What a cluster has once its first master has started with these.
    pub(crate) fn of_new_cluster(self) -> Safeguards {
        Safeguards {
            encryption: if self.encrypts_secrets { Encryption::On } else { Encryption::Off },
            audit_log: self.keeps_audit_log,
            admission_policy: self.may_have_admission_policy,
            ..Safeguards::default()
        }
    }
}

fn encryption_file(documents: &Documents) -> String {
    format!("{}/{ENCRYPTION_FILE}", documents.certificates_dir())
}

fn refuse_both(setting: Option<bool>, field: &str, flag: &str) -> Result<(), Diagnostic> {
    if setting == Some(true) {
        return Err(Diagnostic::error(format!(
            "spec.{field} is on, and the API server has its own {flag}"
        ))
        .help(format!("remove spec.{field} to keep that flag, or else remove the flag")));
    }
    Ok(())
}
