//! caulk's lines in a host's /etc/hosts.

use caulk_base::shell::REPLACE;
use caulk_spec::quote;

use crate::script::HOSTS_FILE;

/// A script that makes `entries` the only lines that end in the comment `tag`.
pub fn script(entries: &[String], tag: &str) -> String {
    let words = [tag].into_iter().chain(entries.iter().map(String::as_str));
    let words: Vec<_> = words.map(quote).collect();
    format!("{REPLACE}{HOSTS_FILE}set_hosts {}", words.join(" "))
}

/// The comment that ends the line for the API and the registry.
pub(crate) fn kubernetes_tag(cluster_id: &str) -> String {
    format!("# caulk {cluster_id} kubernetes")
}
