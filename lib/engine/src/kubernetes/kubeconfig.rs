//! The administrator's kubeconfig, made fit for the operator's machine.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::paths::ADMIN_KUBECONFIG;
use caulk_kubeadm::probe::{AdminKubeconfig, ApiIsReady};
use caulk_spec::Address;
use caulk_spec::record::{HostState, StepKey, StepKind};
use serde_yaml::Value;

use super::nodes::Nodes;
use crate::{Cluster, Observer};

/// Every API server's certificate holds it.
const COMMON_NAME: &str = "kubernetes";

/// `server` is a URL, or an address with or without a port. By default it is `spec.vip`, or else a master.
pub fn kubeconfig(
    cluster: &Cluster<'_>,
    server: Option<&str>,
    observer: &dyn Observer,
) -> Result<String, Diagnostics> {
    let given = server.map(parse_server).transpose()?;
    let mut nodes = Nodes::of(cluster, observer)?;
    let master = nodes.best_master(&ApiIsReady, "no API server is ready")?;
    let found = nodes.ask_one(master, &AdminKubeconfig)?;

    let own = parse_server(&found.own_server)?;
    let record = &cluster.record;
    let is_held = record.success(&StepKey::of_host(StepKind::StartVip, master)).is_some();
    let vip = record.spec.vip.as_ref().filter(|_| is_held).map(ToString::to_string);
    let name = match (&given, &vip) {
        (Some(given), _) => given.name(),
        (None, Some(vip)) => vip,
        (None, None) => reachable_name(&record.hosts[&master]).unwrap_or(own.name()),
    };
    let is_url = server.is_some_and(|server| server.starts_with("https://"));
    let port = given.as_ref().and_then(Address::port).or(own.port().filter(|_| !is_url));
    let text = point_at(&found.text, name, port.unwrap_or(443), &found.server_names);
    Ok(text.map_err(|error| error.context(nodes.name(master)))?)
}

fn parse_server(text: &str) -> Result<Address, Diagnostic> {
    let bare = text.strip_prefix("https://").unwrap_or(text).trim_end_matches('/');
    bare.parse().map_err(|_| {
        Diagnostic::error(format!("{text:?} is not the address of an API server"))
            .help("write it as https://api.example.com:6443")
    })
}

/// What SSH reaches the host by, unless that is a forwarded port or an alias that only SSH knows.
fn reachable_name(host: &HostState) -> Option<&str> {
    let name = host.address.as_ref()?.name();
    let found = (name, 0).to_socket_addrs().ok()?.next()?;
    (!found.ip().is_loopback()).then_some(name)
}

/// `names` are those in the server's certificate.
fn point_at(
    kubeconfig: &str,
    name: &str,
    port: u16,
    names: &[String],
) -> Result<String, Diagnostic> {
    // The parser's own message could quote a key.
    let unfit = || Diagnostic::error(format!("{ADMIN_KUBECONFIG} is not a kubeconfig"));
    let (authority, name) = match name.parse::<IpAddr>() {
        Ok(ip) => (SocketAddr::new(ip, port).to_string(), ip.to_string()),
        Err(_) => (format!("{name}:{port}"), name.to_owned()),
    };
    let wildcard = name.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    let is_named =
        names.iter().any(|own| own.eq_ignore_ascii_case(&name) || Some(own) == wildcard.as_ref());

    let mut config: Value = serde_yaml::from_str(kubeconfig).map_err(|_| unfit())?;
    for entry in config.get_mut("clusters").and_then(Value::as_sequence_mut).ok_or_else(unfit)? {
        let cluster = entry.get_mut("cluster").and_then(Value::as_mapping_mut).ok_or_else(unfit)?;
        cluster.insert("server".into(), format!("https://{authority}").into());
        if !is_named {
            cluster.insert("tls-server-name".into(), COMMON_NAME.into());
        }
    }
    serde_yaml::to_string(&config).map_err(|_| unfit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_the_certificate_lacks_is_checked_under_a_name_that_it_has() {
        let admin = "clusters:\n- cluster:\n    server: https://apiserver.cluster.local:6444\n";
        let names = ["192.0.2.2", "2001:db8::2", "*.example.com"].map(str::to_owned);
        for (name, expected) in [
            ("192.0.2.2", "https://192.0.2.2:6443\n"),
            ("2001:db8:0::2", "https://[2001:db8::2]:6443\n"),
            ("api.example.com", "https://api.example.com:6443\n"),
            ("a.b.example.com", "https://a.b.example.com:6443\n    tls-server-name: kubernetes\n"),
        ] {
            let text = point_at(admin, name, 6443, &names).unwrap();
            assert_eq!(text, format!("clusters:\n- cluster:\n    server: {expected}"));
        }
        assert!(point_at("users: []", "a", 1, &names).is_err());
    }
}
