//! Renews certificates, also where the cluster is down because they have expired.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_plan::kubernetes::Version;
use caulk_spec::record::{HostId, Node};

use super::{FUNCTIONS, KUBELET, listing, read};
use crate::kubernetes::remote::Call;
use crate::kubernetes::sections::Sections;
use crate::kubernetes::visit::{Visit, sort_out};
use crate::{Cluster, Observer};

impl Cluster<'_> {
    /// A master that does not answer fails it, once the others are done.
    pub fn renew_certificates(self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let mut visit = Visit::new(self, observer)?;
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
        let stranded = stranded_kubelets(&visit, outputs)?;

        let mut numbers = 1..;
        let steps = 2 * live.len() + stranded.len();
        let mut step = |visit: &mut Visit<'_>, what: &str, id: HostId, call: Call| {
            let (place, title) =
                ((numbers.next().unwrap_or(0), steps), format!("{what} {}", visit.name(id)));
            visit.step(place, &title, &[id].into(), |_, host| call.text(host)).map(drop)
        };
        // No API server comes back before most of etcd has new certificates, so restarts come last.
        for (id, node) in &live {
            let call = Call::new("renew them", FUNCTIONS, "renew", [settings(&visit, node)?]);
            step(&mut visit, "Renew the certificates of", *id, call)?;
        }
        let settings = settings(&visit, issuing_node)?;
        for (id, node) in visit.nodes.clone().into_iter().filter(|(id, _)| stranded.contains(id)) {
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

/// The nodes whose kubelet can no longer renew its own certificate.
fn stranded_kubelets(
    visit: &Visit<'_>,
    listings: impl IntoIterator<Item = (HostId, String)>,
) -> Result<BTreeSet<HostId>, Diagnostic> {
    let mut stranded = BTreeSet::new();
    for (id, output) in listings {
        for certificate in read(&visit.name(id), &Sections::new(&output)) {
            let (host, name) = (&certificate.host, &certificate.name);
            if certificate.authority && certificate.expired {
                return Err(Diagnostic::error(format!("{host}: the authority {name} has expired"))
                    .help("check the host's clock; replacing an authority is not supported"));
            }
            stranded.extend((name == KUBELET).then_some(id));
        }
    }
    Ok(stranded)
}

/// The least that keeps kubeadm from looking for a version, a route or a runtime.
fn settings(visit: &Visit<'_>, node: &Node) -> Result<String, Diagnostic> {
    let version: Version = node.version.as_ref().unwrap_or(&visit.version).parse()?;
    let beta = 2 + u8::from(version.is_at_least(22)) + u8::from(version.is_at_least(31));
    Ok(format!(
        "apiVersion: kubeadm.k8s.io/v1beta{beta}\n\
         kind: InitConfiguration\n\
         localAPIEndpoint: {{advertiseAddress: '{}'}}\n\
         nodeRegistration: {{criSocket: 'unix:///run/containerd/containerd.sock'}}\n\
         ---\n\
         apiVersion: kubeadm.k8s.io/v1beta{beta}\n\
         kind: ClusterConfiguration\n\
         kubernetesVersion: {version}",
        node.address
    ))
}
