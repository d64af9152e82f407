//! Validates a Spec, as far as that is possible without its images.

use std::collections::HashMap;
use std::net::IpAddr;

use caulk_base::{Diagnostic, Diagnostics, RelPath};
use caulk_image::Reference;
use caulk_yaml::Spanned;

use crate::address::is_host_name;
use crate::{AppSpec, Entry, Host, InnerPath, Registry, Spec, ValueType};

impl Spec {
    /// Validates a Spec that was not loaded from a file.
    pub fn check(&self) -> Result<(), Diagnostics> {
        let mut problems = Diagnostics::default();
        check(self, &mut problems);
        problems.into_result().map(drop)
    }
}

pub(super) fn check(spec: &Spec, problems: &mut Diagnostics) {
    let ids = spec.image.iter().map(|entry| (entry.id(), entry.name.span.as_ref()));
    repeats(ids, "image", "remove one, or give each an `id` of its own", problems);
    let apps = spec.apps.iter().map(|app| (app.app_name.as_str(), app.app_name.span.as_ref()));
    repeats(apps, "app", "join the two", problems);
    spec.image.iter().for_each(|entry| _ = problems.keep(check_entry(entry)));
    spec.apps.iter().for_each(|app| check_app(app, problems));
    spec.configs.iter().for_each(|config| _ = problems.keep(names_a_file(&config.path)));
    if let Some(root) = &spec.data_root {
        problems.keep(check_data_root(root));
    }
    problems.keep(check_registry(&spec.registry));
    super::node_checks::check(spec, problems);
    spec.hosts.iter().for_each(|host| _ = problems.keep(check_labels_and_taints(host)));
    let local = spec.registry.local_registry.iter();
    let of_registry =
        local.flat_map(|it| it.domain.iter().chain(&it.cert.subject_alt_name.dns_names));
    for name in spec.host_aliases.iter().flat_map(|alias| &alias.hostnames).chain(of_registry) {
        if !is_host_name(name) {
            let error = Diagnostic::error(format!("{:?} is not a host name", name.value));
            problems
                .push(error.at(name.span.as_ref()).help("give each name as an item of its own"));
        }
    }
}

fn repeats<'a>(
    names: impl Iterator<Item = (&'a str, Option<&'a caulk_base::Span>)>,
    what: &str,
    help: &str,
    problems: &mut Diagnostics,
) {
    let mut seen = HashMap::new();
    for (name, span) in names {
        if let Some(first) = seen.insert(name, span) {
            let error = Diagnostic::error(format!("the {what} {name} is listed twice"));
            problems.push(error.at(span).label(first, "first here").help(help));
        }
    }
}

fn check_entry(entry: &Entry) -> Result<(), Diagnostic> {
    let error = |message: String| Diagnostic::error(message).at(entry.name.span.as_ref());
    Entry::check_id(entry.id()).map_err(error)?;
    if !entry.command.is_empty() && !entry.cmds.is_empty() {
        return Err(error(format!("{} has both `command` and `cmds`", entry.name))
            .help("keep `command` for one program and its arguments, or `cmds` for shell lines"));
    }
    Ok(())
}

fn check_app(app: &AppSpec, problems: &mut Diagnostics) {
    let launch = &app.launch;
    let is_typed = launch.helm.is_some()
        || launch.helmfile.is_some()
        || launch.shell.is_some()
        || !launch.kube.is_empty();
    if is_typed && !launch.cmds.is_empty() {
        let conflict = format!(
            "the app {} has launch.cmds beside helm, helmfile, shell or kube",
            app.app_name
        );
        let help = "keep either `cmds` or the others";
        problems.push(Diagnostic::error(conflict).at(app.app_name.span.as_ref()).help(help));
    }
    for file in &app.app_files {
        problems.keep(names_a_file(&file.file_path));
        if file.pre_processor.is_some() && file.value_type != ValueType::Raw {
            let conflict = Diagnostic::error("preProcessor works only with `valueType: raw`");
            problems.push(conflict.at(file.file_path.span.as_ref()).help("remove one of them"));
        }
    }
}

fn check_registry(registry: &Registry) -> Result<(), Diagnostic> {
    let Some(external) = &registry.external_registry else { return Ok(()) };
    let refusal = |message: &str, help: &str| {
        Err(Diagnostic::error(message).at(external.domain.span.as_ref()).help(help))
    };
    if registry.direct {
        return refusal("a cluster that pulls directly has no externalRegistry", "remove one");
    }
    if registry.local_registry.is_some() {
        return refusal("a cluster has a localRegistry or an externalRegistry", "remove one");
    }
    if !is_host_name(&external.domain) && external.domain.parse::<IpAddr>().is_err() {
        let help = "give the port in `port`, a path in `prefix`, and no URL";
        return refusal("the domain is no name or address", help);
    }
    if let Some(prefix) = &external.prefix
        && format!("registry.invalid{}/image:tag", external.path()).parse::<Reference>().is_err()
    {
        return Err(Diagnostic::error("no image's name can have this prefix")
            .at(prefix.span.as_ref())
            .help("use lower-case letters and digits, joined by . _ - or /"));
    }
    if let Some(name) = &external.pull_secret
        && (!is_host_name(name) || name.contains(|c: char| c == '_' || c.is_ascii_uppercase()))
    {
        return Err(Diagnostic::error("no Secret can have this name")
            .at(name.span.as_ref())
            .help("use lower-case letters, digits, `.` and `-`"));
    }
    if external.pull_secret.is_some() && (external.mirror || external.node_login) {
        let message = "with `mirror` or `nodeLogin`, Pods get no pullSecret";
        return refusal(message, "remove one");
    }
    Ok(())
}

/// Validates a host's labels and taints. Kubernetes would refuse bad ones too, but only once every
/// node had joined.
fn check_labels_and_taints(host: &Host) -> Result<(), Diagnostic> {
    let is_word = |text: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        text.starts_with(is_edge)
            && text.ends_with(is_edge)
            && text.len() <= 63
            && text.chars().all(|c| is_edge(c) || "._-".contains(c))
    };
    let is_pair = |key: &str, value: &str| {
        let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
        is_host_name(prefix) && is_word(name) && (value.is_empty() || is_word(value))
    };
    let refusal =
        |what: String| Diagnostic::error(format!("{what} on {} is malformed", host.address));
    if let Some((key, value)) = host.labels.iter().find(|(key, value)| !is_pair(key, value)) {
        return Err(refusal(format!("the label {key:?}: {value:?}"))
            .help("use up to 63 letters, digits, `.`, `_` and `-`, with DOMAIN/ before a key"));
    }
    let is_taint = |taint: &&String| {
        let removed = taint.strip_suffix('-');
        let (pair, effect) = match removed.unwrap_or(taint).split_once(':') {
            Some((pair, effect)) => (pair, effect),
            None if removed.is_some() => (removed.unwrap_or_default(), "NoSchedule"),
            None => return false,
        };
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        is_pair(key, value) && ["NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&effect)
    };
    match host.taints.iter().find(|taint| !is_taint(taint)) {
        Some(taint) => Err(refusal(format!("the taint {taint:?}"))
            .help("write KEY=value:NoSchedule, :PreferNoSchedule or :NoExecute")),
        None => Ok(()),
    }
}

fn names_a_file(path: &Spanned<InnerPath>) -> Result<(), Diagnostic> {
    if path.is_root() {
        return Err(Diagnostic::error("the path names no file").at(path.span.as_ref()));
    }
    Ok(())
}

fn check_data_root(root: &Spanned<String>) -> Result<(), Diagnostic> {
    let below_root = root.strip_prefix('/').and_then(|rest| rest.parse::<RelPath>().ok());
    if below_root.is_none_or(|path| path.is_root()) {
        return Err(Diagnostic::error(
            "dataRoot must be the absolute path of a folder other than /",
        )
        .at(root.span.as_ref())
        .help("leave it out for /var/lib/caulk"));
    }
    Ok(())
}
