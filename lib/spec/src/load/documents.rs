//! Sorts documents by kind, and joins them into one Spec.

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source, Span, closest, did_you_mean};
use caulk_image::Reference;
use caulk_yaml::{Node, parse, parse_allowing_repeats};

use super::application::Application;
use super::dialect::Dialect;
use super::reader::Reader;
use super::shorthand::{named_spec, tidy_config};
use super::{Clusterfile, checks, cluster, saved};
use crate::{Cluster, ClusterName, Config, Env, Plugin, Spec, edit};

const OWN_KINDS: [&str; 4] = ["Cluster", "Config", "Application", "Plugin"];
const KUBEADM_KINDS: [&str; 5] = [
    "InitConfiguration",
    "ClusterConfiguration",
    "JoinConfiguration",
    "KubeletConfiguration",
    "KubeProxyConfiguration",
];

#[derive(Default)]
pub(super) struct Documents {
    cluster: Option<(Cluster, Dialect)>,
    not_applicable: Option<Diagnostic>,
    remembered: Vec<(Reference, Env)>,
    applications: Vec<Application>,
    configs: Vec<Config>,
    plugins: Vec<Plugin>,
    kubeadm: Vec<Node>,
    /// The kind and place of each document that was accepted.
    kinds: Vec<(String, Option<Span>)>,
    has_unknown_kind: bool,
    problems: Diagnostics,
}

impl Documents {
    pub(super) fn read(&mut self, source: &Arc<Source>, limits: &Limits) -> Result<(), Diagnostic> {
        let nodes = self.parse(source, limits)?;
        self.extend(nodes, limits);
        Ok(())
    }

    pub(super) fn parse(
        &mut self,
        source: &Arc<Source>,
        limits: &Limits,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut repeats = Vec::new();
        let nodes = parse_allowing_repeats(source, limits, &mut repeats)?;
        // sealos and sealer use the last of a repeated key, but a second `kind` means that a `---`
        // is missing.
        let is_kind = |repeat: &Diagnostic| {
            repeat
                .labels
                .iter()
                .any(|label| label.span.text() == "kind" && label.span.column() == 1)
        };
        let is_ours =
            |node: &Node| Dialect::of(node).is_ok_and(|dialect| dialect == Dialect::Caulk);
        if !repeats.is_empty() && (repeats.iter().any(is_kind) || nodes.iter().any(is_ours)) {
            parse(source, limits)?;
        }
        self.problems.extend(repeats);
        Ok(nodes.into_iter().filter(|node| !node.is_null()).collect())
    }

    pub(super) fn extend(&mut self, nodes: Vec<Node>, limits: &Limits) {
        for node in nodes {
            let added = self.add(node, limits);
            self.problems.keep(added);
        }
    }

    fn add(&mut self, node: Node, limits: &Limits) -> Result<(), Diagnostic> {
        let (kind, span) = kind_of(&node)?;
        let dialect = Dialect::of(&node)?;
        let mut reader = Reader { dialect, problems: &mut self.problems, unknown_field: None };
        match kind.as_str() {
            "Cluster" => {
                if let Some((_, first)) = self.kinds.iter().find(|(kind, _)| kind == "Cluster") {
                    let second = Diagnostic::error("a Clusterfile describes one cluster")
                        .label(span.as_ref(), "this is a second")
                        .label(first.as_ref(), "this is the first")
                        .help("give each a file of its own; a later part of one has no `kind`");
                    if dialect == Dialect::Caulk {
                        return Err(second);
                    }
                    self.not_applicable = Some(second);
                    return Ok(());
                }
                self.remembered = saved::remembered_env(&node);
                if let Some((cluster, not_applicable)) = cluster::read(node, &mut reader, limits) {
                    self.cluster = Some((cluster, dialect));
                    self.not_applicable = not_applicable;
                }
            }
            "Config" => {
                let mut spec = named_spec(&node);
                tidy_config(&mut spec);
                self.configs.extend(reader.decode::<Config>(&spec));
            }
            "Application" => self.applications.extend(Application::read(&node, &mut reader)),
            "Plugin" => self.plugins.extend(reader.decode::<Plugin>(&named_spec(&node))),
            known if KUBEADM_KINDS.contains(&known) => self.kubeadm.push(node),
            unknown => {
                self.has_unknown_kind = true;
                let kinds = || OWN_KINDS.into_iter().chain(KUBEADM_KINDS);
                let is_misspelt = closest(unknown, OWN_KINDS).is_some();
                let strictness = if is_misspelt { Dialect::Caulk } else { dialect };
                let mistake = strictness.mistake(format!("the kind `{unknown}` is unknown"));
                return Err(mistake.at(span.as_ref()).help(did_you_mean(unknown, kinds())));
            }
        }
        self.kinds.push((kind, span));
        Ok(())
    }

    pub(super) fn into_clusterfile(mut self, file: &str) -> Result<Clusterfile, Diagnostics> {
        let no_cluster = || {
            Diagnostic::error(format!("{file} holds no document of kind Cluster"))
                .help("`caulk gen IMAGE` prints one; a file of Configs goes to --config-file")
        };
        // If a document has an unknown kind, that was probably meant to be the Cluster.
        let lacks_cluster =
            self.cluster.is_none() && (self.kinds.is_empty() || self.has_unknown_kind);
        if lacks_cluster && !self.problems.has_errors() {
            self.problems.push(no_cluster());
        }
        let (mut cluster, dialect) = self.cluster.unwrap_or_else(|| {
            self.not_applicable = Some(no_cluster());
            (Cluster::new(ClusterName::default(), Spec::default()), Dialect::Caulk)
        });
        let spec = &mut cluster.spec;
        self.applications.into_iter().for_each(|application| application.add_to(spec));
        // In sealer, commands replace every app, and an empty list of names is the same as none.
        if dialect == Dialect::Sealer {
            spec.app_names.take_if(|names| names.is_empty() || !spec.command.is_empty());
        }
        if let Some(names) = &mut spec.app_names {
            names.retain(|name| !name.is_empty());
        }
        edit::add_configs(spec, self.configs);
        spec.plugins.extend(self.plugins);
        spec.kubeadm.extend(self.kubeadm);
        if self.not_applicable.is_none() || !spec.image.is_empty() {
            self.problems.keep(edit::give_command_to_first_image(spec));
        }
        checks::check(spec, &mut self.problems);
        let warnings = self.problems.into_result()?;
        Ok(Clusterfile {
            cluster,
            warnings,
            not_applicable: self.not_applicable,
            remembered: self.remembered,
            concealed: Default::default(),
            history: Default::default(),
        })
    }

    pub(super) fn into_configs(mut self) -> Result<(Vec<Config>, Diagnostics), Diagnostics> {
        for (kind, span) in self.kinds.iter().filter(|(kind, _)| kind != "Config") {
            let misplaced =
                Diagnostic::error(format!("only Configs are taken here, and this is {kind}"));
            self.problems
                .push(misplaced.at(span.as_ref()).help("put it in a Clusterfile, for `apply`"));
        }
        Ok((self.configs, self.problems.into_result()?))
    }
}

fn kind_of(node: &Node) -> Result<(String, Option<Span>), Diagnostic> {
    if node.as_mapping().is_none() {
        let found = format!("expected a document with a `kind`, found {}", node.describe());
        return Err(Diagnostic::error(found).at(node.span()));
    }
    let kind =
        node.get("kind").and_then(|kind| Some((kind.as_str()?.to_owned(), kind.span().cloned())));
    kind.ok_or_else(|| {
        let first_key = node.as_mapping().and_then(|mapping| mapping.entries().next());
        Diagnostic::error("this document has no `kind`")
            .at(first_key.and_then(|(key, _)| key.span()))
            .help("add `kind: Cluster`, or remove a stray `---` above it")
    })
}
