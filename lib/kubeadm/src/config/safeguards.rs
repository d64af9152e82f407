//! The settings that encrypt Secrets, keep an audit log, and follow the CIS benchmark.

use serde_json::{Map, Value, json};

use super::Documents;
use crate::paths::{AUDIT_DIR, AUDIT_LOG_DIR, AUDIT_POLICY_FILE};

pub const ENCRYPTION_FLAG: &str = "encryption-provider-config";
pub const AUDIT_POLICY_FLAG: &str = "audit-policy-file";
pub const AUDIT_POLICY: &str = include_str!("audit_policy.yaml");

const POLICY_MOUNT: &str = "caulk-audit-policy";

/// Those that the benchmark allows both the API server and the kubelet.
const CIPHER_SUITES: [&str; 6] = [
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
];

impl Documents {
    /// `file` must lie in the `certificatesDir`, which the API server's Pod has mounted.
    pub fn encryption(file: &str) -> Self {
        Self::of_cluster(json!({"apiServer": flags(&[(ENCRYPTION_FLAG, file)])}))
    }

    pub fn audit_log() -> Self {
        let mut server = flags(&[
            (AUDIT_POLICY_FLAG, AUDIT_POLICY_FILE),
            ("audit-log-path", &format!("{AUDIT_LOG_DIR}/audit.log")),
            ("audit-log-maxage", "30"),
            ("audit-log-maxbackup", "10"),
            ("audit-log-maxsize", "100"),
        ]);
        let mount = |name, path, is_read_only| json!({"name": name, "hostPath": path, "mountPath": path, "readOnly": is_read_only, "pathType": "DirectoryOrCreate"});
        server["extraVolumes"] = json!([
            mount(POLICY_MOUNT, AUDIT_DIR, true),
            mount("caulk-audit-log", AUDIT_LOG_DIR, false),
        ]);
        Self::of_cluster(json!({"apiServer": server}))
    }

    /// Only what kubeadm does not set by itself. docs/reference/hardening.md has the number of each
    /// control.
    pub fn cis() -> Self {
        let no_profiling = ("profiling", "false");
        let cluster = json!({
            "apiServer": flags(&[
                no_profiling,
                ("enable-admission-plugins", "NodeRestriction,DenyServiceExternalIPs"),
                ("service-account-extend-token-expiration", "false"),
                ("tls-cipher-suites", &CIPHER_SUITES.join(",")),
            ]),
            "controllerManager": flags(&[no_profiling, ("terminated-pod-gc-threshold", "1000")]),
            "scheduler": flags(&[no_profiling]),
        });
        let kubelet =
            json!({"tlsCipherSuites": CIPHER_SUITES, "podPidsLimit": 4096, "seccompDefault": true});
        Self { cluster, kubelet, ..Self::default() }
    }

    /// Stands for some of caulk's own settings in a fingerprint, which then changes as they are
    /// turned on or off, and not when a later caulk has other values for them.
    pub fn mark(name: &str, concerns_kubelet: bool) -> Self {
        let mark = json!({"caulk": {name: true}});
        let kubelet = if concerns_kubelet { mark.clone() } else { Value::Null };
        Self { cluster: mark, kubelet, ..Self::default() }
    }

    /// Whether these have the mounts of [`Self::audit_log`].
    pub fn has_audit_mounts(&self) -> bool {
        let mut mounts = self.cluster["apiServer"]["extraVolumes"].as_array().into_iter().flatten();
        mounts.any(|mount| mount["name"] == POLICY_MOUNT)
    }

    /// Where a flag is repeated, this is the last value.
    pub fn api_server_flag(&self, name: &str) -> Option<&str> {
        self.cluster["apiServer"]["extraArgs"][name].as_array()?.last()?.as_str()
    }
}

fn flags(pairs: &[(&str, &str)]) -> Value {
    let by_name = pairs.iter().map(|(name, value)| ((*name).to_owned(), json!([value])));
    json!({"extraArgs": Map::from_iter(by_name)})
}
