//! Renews certificates, also where the cluster is down because they have expired.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_plan::kubernetes::Version;
use caulk_spec::record::{HostId, Node};

use super::{Certificate, FUNCTIONS, KUBELET, listing, read};
use crate::kubernetes::remote::Call;
use crate::kubernetes::sections::Sections;
use crate::kubernetes::visit::{Visit, sort_out};
use crate::{Cluster, Observer};

/// In hours: kubeadm's default.
const YEAR: i64 = 365 * 24;

impl Cluster<'_> {
    /// A master that does not answer fails it, once the others are done.
    pub fn renew_certificates(self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let mut visit = Visit::new(self, observer)?;
        visit.lease()?;
        let (masters, call) = (visit.masters(), listing());
        let (of_masters, of_workers) = (visit.ask(&visit.all(), |_, host| call.text(host))?)
            .into_iter()
            .partition(|(id, _)| masters.contains(id));
        let (mut outputs, failures) = sort_out(of_masters);
        let live: Vec<(HostId, Node)> =
            visit.nodes.iter().filter(|(id, _)| outputs.contains_key(id)).cloned().collect();
        let Some((issuer, issuing_node)) = live.first() else { return Err(failures) };
        let (of_workers, absent) = sort_out(of_workers);
        absent.into_iter().for_each(|error| visit.warn(error, "going on without a worker"));
        outputs.extend(of_workers);
        let of_host =
            |(id, output): (HostId, String)| (id, read(&visit.name(id), &Sections::new(&output)));
        let old: BTreeMap<HostId, Vec<Certificate>> = outputs.into_iter().map(of_host).collect();
        old.values().try_for_each(|certificates| refuse_expired_authority(certificates))?;
        let mut stranded = visit.nodes.clone();
        stranded.retain(|(id, _)| old.get(id).into_iter().flatten().any(|it| it.name == KUBELET));

        let mut numbers = 1..;
        let steps = 2 * live.len() + stranded.len();
        let mut step = |visit: &mut Visit<'_>, what: &str, id: HostId, call: Call| {
            let (place, title) =
                ((numbers.next().unwrap_or(0), steps), format!("{what} {}", visit.name(id)));
            visit.step(place, &title, &[id].into(), |_, host| call.text(host)).map(drop)
        };
        // No API server comes back before most of etcd has new certificates, so restarts come last.
        for (id, node) in &live {
            let call =
                Call::new("renew them", FUNCTIONS, "renew", [settings(&visit, node, &old[id])?]);
            step(&mut visit, "Renew the certificates of", *id, call)?;
        }
        let settings = settings(&visit, issuing_node, &[])?;
        for (id, node) in stranded {
            let issue = Call::new(
                "issue a certificate",
                FUNCTIONS,
                "issue_for_kubelet",
                [&settings, &node.name],
            );
            let pem = visit.text_from(*issuer, &issue)?;
            let call = Call::new("replace it", FUNCTIONS, "give_to_kubelet", [pem]);
            step(&mut visit, "Replace the kubelet's expired certificate on", id, call)?;
        }
        for (id, _) in &live {
            let call = Call::bare("restart it", FUNCTIONS, "restart_users");
            step(&mut visit, "Restart the control plane of", *id, call)?;
        }
        let mut unrenewed = Diagnostics::default();
        unrenewed
            .extend(failures.into_iter().map(|error| error.context("a master was not renewed")));
        unrenewed.into_result().map(drop)
    }
}

/// Renewed certificates would be of no use.
fn refuse_expired_authority(certificates: &[Certificate]) -> Result<(), Diagnostic> {
    match certificates.iter().find(|it| it.authority && it.expired) {
        Some(Certificate { host, name, .. }) => {
            Err(Diagnostic::error(format!("{host}: the authority {name} has expired"))
                .help("check the host's clock; replacing an authority is not supported"))
        }
        None => Ok(()),
    }
}

/// The least that keeps kubeadm from looking for a version, a route or a runtime. New certificates
/// last as long as the API server's `old` one did.
fn settings(visit: &Visit<'_>, node: &Node, old: &[Certificate]) -> Result<String, Diagnostic> {
    let version: Version = node.version.as_ref().unwrap_or(&visit.version).parse()?;
    let beta = 2 + u8::from(version.is_at_least(22)) + u8::from(version.is_at_least(31));
    let lives = old.iter().filter(|it| it.name == "apiserver");
    let hours =
        lives.map(|it| it.expires.duration_since(it.issued).as_hours()).fold(YEAR, i64::max);
    let life =
        if beta < 4 { String::new() } else { format!("certificateValidityPeriod: {hours}h") };
    Ok(format!(
        "apiVersion: kubeadm.k8s.io/v1beta{beta}\n\
         kind: InitConfiguration\n\
         localAPIEndpoint: {{advertiseAddress: '{}'}}\n\
         nodeRegistration: {{criSocket: 'unix:///run/containerd/containerd.sock'}}\n\
         ---\n\
         apiVersion: kubeadm.k8s.io/v1beta{beta}\n\
         kind: ClusterConfiguration\n\
         kubernetesVersion: {version}\n\
         {life}",
        node.address
    ))
}
