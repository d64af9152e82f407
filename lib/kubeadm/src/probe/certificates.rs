//! The certificates that kubeadm keeps on masters.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use caulk_base::Diagnostic;
use caulk_spec::Program;
use jiff::{SignedDuration, Timestamp};
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::x509::{GeneralNameRef, X509};
use serde::Serialize;

use super::{Probe, call};
use crate::NodePaths;
use crate::sections::Sections;

/// A kubelet renews it by itself, so it is of interest only once that has failed.
const KUBELET: &str = "kubelet-client";

/// Lists a node's certificates. No key leaves the node.
pub struct Certificates;

/// As JSON this is a public format.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Certificate {
    /// The name by which kubeadm knows it.
    pub name: String,
    pub issued: Timestamp,
    pub expires: Timestamp,
    /// Whether it has expired by the host's own clock.
    pub expired: bool,
    /// The names and addresses that it is valid for.
    pub names: Vec<String>,
    /// An authority signs other certificates, and is not renewed.
    pub authority: bool,
}

impl Certificate {
    /// A kubelet's client certificate is listed only once it has expired.
    pub fn is_expired_kubelet_client(&self) -> bool {
        self.name == KUBELET
    }

    pub fn is_of_api_server(&self) -> bool {
        self.name == "apiserver"
    }
}

impl Probe for Certificates {
    type Answer = Vec<Certificate>;
    const PURPOSE: &'static str = "read its certificates";

    fn program(&self, paths: &NodePaths) -> Program {
        call("show_certificates", paths)
    }

    fn parse(&self, output: &str) -> Result<Self::Answer, Diagnostic> {
        read(&Sections::new(output))
    }
}

/// A file that holds no certificate is not kubeadm's, and is left out.
pub(super) fn read(sections: &Sections<'_>) -> Result<Vec<Certificate>, Diagnostic> {
    let now =
        sections.first("time").and_then(|time| Timestamp::from_second(time.parse().ok()?).ok());
    let now = now.ok_or_else(|| Diagnostic::error("`date +%s` did not print the time"))?;
    let parse = |row: Vec<&str>| {
        let &[name, form, encoded] = row.as_slice() else { return None };
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        let certificate =
            if form == "der" { X509::from_der(&bytes) } else { X509::from_pem(&bytes) };
        let certificate = certificate.ok()?;
        let expires = timestamp(certificate.not_after())?;
        Some(Certificate {
            name: name.to_owned(),
            issued: timestamp(certificate.not_before())?,
            expires,
            expired: expires <= now,
            names: alt_names(&certificate),
            authority: name == "ca" || name.ends_with("-ca"),
        })
    };
    let all = sections.rows("certificates").filter_map(parse);
    Ok(all.filter(|certificate| certificate.name != KUBELET || certificate.expired).collect())
}

fn timestamp(time: &Asn1TimeRef) -> Option<Timestamp> {
    let since = Asn1Time::from_unix(0).ok()?.diff(time).ok()?;
    let days = SignedDuration::from_hours(24 * i64::from(since.days));
    // The last day of 9999 stands for "never", and is beyond a timestamp.
    let time = Timestamp::from_duration(days + SignedDuration::from_secs(since.secs.into()));
    Some(time.unwrap_or(Timestamp::MAX))
}

pub(super) fn alt_names(certificate: &X509) -> Vec<String> {
    let text = |name: &GeneralNameRef| {
        let address = name.ipaddress().and_then(|bytes| {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
        });
        address.map(|address| address.to_string()).or_else(|| name.dnsname().map(str::to_owned))
    };
    certificate.subject_alt_names().iter().flatten().filter_map(text).collect()
}

#[cfg(test)]
mod tests {
    use openssl::hash::MessageDigest;
    use openssl::pkey::PKey;

    use super::*;

    fn valid_until(seconds: i32) -> X509 {
        let key = PKey::generate_ed25519().unwrap();
        let mut draft = X509::builder().unwrap();
        draft.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::from_unix(seconds.into()).unwrap()).unwrap();
        draft.set_pubkey(&key).unwrap();
        draft.sign(&key, MessageDigest::null()).unwrap();
        draft.build()
    }

    #[test]
    fn expiry_goes_by_the_hosts_clock_and_a_kubelets_counts_only_once_it_has_passed() {
        let der = |seconds| BASE64_STANDARD.encode(valid_until(seconds).to_der().unwrap());
        let pem = BASE64_STANDARD.encode(valid_until(100_000).to_pem().unwrap());
        let rows = format!(
            "#certificates\netcd-ca der {}\nadmin.conf pem {pem}\nnotes der\nkubelet-client der {}",
            der(900_000),
            der(200_000)
        );
        let at = |time: u32| -> Vec<String> {
            let read = Certificates.parse(&format!("#time\n{time}\n{rows}")).unwrap();
            let line = |it: Certificate| {
                format!("{} {} {} {}", it.name, it.expires.as_second(), it.expired, it.authority)
            };
            read.into_iter().map(line).collect()
        };
        assert_eq!(at(99_999), ["etcd-ca 900000 false true", "admin.conf 100000 false false"]);
        assert_eq!(
            at(200_000)[1..],
            ["admin.conf 100000 true false", "kubelet-client 200000 true false"]
        );
    }
}
