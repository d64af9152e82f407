//! Finds the API servers that a command would act on, and refuses any that is not the record's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use caulk_base::Diagnostic;
use caulk_plan::Fact;
use caulk_spec::record::{ApiServer, HostId, StepKey, StepKind};
use caulk_spec::{Env, Record, Spec};
use serde::Serialize;

use super::api::{Access, Api};
use super::identity::{
    Answer, CHOOSING_KEYS, ClusterMatch, RecordedObjects, Slot, ask_server, launch_of,
};
use crate::fleet::Fleet;
use crate::{Cluster, Mode, Observer, Proposal};

/// A Kubernetes that is reached by a kubeconfig.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ApiServerReport {
    pub server: String,
    pub context: String,
    /// The UID of its `kube-system`, where that is known.
    pub uid: Option<String>,
    /// Whether the server answered just now. If not, the fields come from the record or the
    /// kubeconfig.
    pub confirmed: bool,
}

/// A launch, a deletion or a command, with the host and env from which it reaches Kubernetes.
struct Viewpoint {
    key: StepKey,
    host: HostId,
    env: Env,
    uses_helm: bool,
    /// Whether the plan runs a line of it.
    acts: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) servers: BTreeSet<ApiServerReport>,
    /// What the record says exists on each API server, by slot name.
    pub(super) recorded_objects: HashMap<String, RecordedObjects>,
    /// The slots whose API server did not answer.
    pub(super) silent: HashSet<String>,
    /// Names, for messages, of the API servers that the record knows and that did not answer.
    unknown: BTreeSet<String>,
    has_forgotten: bool,
}

/// Lists the API servers of the recorded apps. It fails if a kubeconfig selects another
/// cluster.
pub fn api_servers(
    cluster: &Cluster<'_>,
    mode: Mode,
    observer: &dyn Observer,
) -> Result<Vec<ApiServerReport>, Diagnostic> {
    let mut fleet = Fleet::new(cluster);
    let spec = cluster.record.spec.clone();
    let mut survey = Survey::default();
    let runs_kubernetes = cluster.record.kubernetes.is_some();
    let viewpoints = if mode == Mode::Online { recorded(&cluster.record) } else { Vec::new() };
    survey.take(cluster, &mut fleet, viewpoints, (&spec, runs_kubernetes), observer)?;
    Ok(survey.report(&cluster.record))
}

/// Fails if this machine's kubeconfig would lead a command to another cluster than the record's.
pub fn confirm_own_kubeconfig(
    cluster: &Cluster<'_>,
    observer: &dyn Observer,
) -> Result<(), Diagnostic> {
    if cluster.context.is_kubeconfig_chosen {
        check_choice("the cluster", &cluster.record.spec.env)?;
    }
    // SSH hosts are not checked, since the operator may be running the command to find out why
    // a host's kubeconfig is wrong.
    let mode = if cluster.record.is_local() { Mode::Online } else { Mode::Offline };
    api_servers(cluster, mode, observer).map(drop)
}

impl Proposal<'_> {
    /// Checks that each kubeconfig selects the recorded cluster. Returns true if work in a rebuilt
    /// cluster was forgotten, in which case the plan must be made again.
    pub(crate) fn confirm_api_servers(
        &mut self,
        observer: &dyn Observer,
    ) -> Result<bool, Diagnostic> {
        let record = &self.cluster.record;
        let runs_kubernetes = self.runs_kubernetes();
        let mut survey = Survey::default();
        let mut viewpoints = Vec::new();
        for task in self.plan.tasks().filter(|task| task.may_act_on_kubernetes()) {
            let key = task.key.clone();
            let host = task.host();
            let env = task.env.clone();
            // A resumed launch skips its finished lines, so the cluster must have what they
            // created.
            if let Some(slot) = Slot::of(record, &key, &env, runs_kubernetes) {
                let done = task.lines.iter().take(task.attempt.lines_done);
                let signs = done.flat_map(|line| &line.creates).map(|it| (it.clone(), false));
                let signs = signs.filter(|_| record.success(&key).is_none());
                survey.recorded_objects_of(&slot, record, &self.before.spec).signs.extend(signs);
            }
            viewpoints.push(Viewpoint { key, host, env, uses_helm: task.uses_helm(), acts: true });
        }
        viewpoints.extend(recorded(record));
        let earlier = (&self.before.spec, runs_kubernetes);
        survey.take(&self.cluster, &mut self.fleet, viewpoints, earlier, observer)?;
        let has_forgotten = survey.has_forgotten;
        self.prediction.survey = survey;
        self.take_in_facts();
        Ok(has_forgotten)
    }

    pub fn api_servers(&self) -> Vec<ApiServerReport> {
        self.prediction.survey.report(&self.cluster.record)
    }

    pub(crate) fn unknown_api_servers(&self) -> impl Iterator<Item = String> {
        self.prediction.survey.unknown.iter().cloned()
    }

    pub(crate) fn runs_kubernetes(&self) -> bool {
        self.cluster.record.kubernetes.is_some() || self.plan.kubernetes.is_some()
    }
}

impl Survey {
    /// Contacts and checks the API server of each viewpoint. `spec` is the one with which the
    /// recorded apps were launched.
    fn take(
        &mut self,
        cluster: &Cluster<'_>,
        fleet: &mut Fleet,
        viewpoints: Vec<Viewpoint>,
        (spec, runs_kubernetes): (&Spec, bool),
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let context = cluster.context;
        let mut judged = HashSet::new();
        if context.is_kubeconfig_chosen && !cluster.record.is_local() {
            let message = "--kubeconfig and --context are for a cluster with no hosts";
            return Err(Diagnostic::error(message).help(
                "a host's lines use its own kubeconfig; KUBECONFIG in the env names another",
            ));
        }
        let mut answers: BTreeMap<_, (Access, Answer)> = BTreeMap::new();
        // Each viewpoint is judged by all that those before it have shown.
        let mut record = cluster.record.clone();
        let mut known_facts = fleet.observed.facts.len();
        let mut take_in = |record: &mut Record, facts: &[Fact]| {
            facts[known_facts..].iter().for_each(|fact| fact.apply_to(record));
            known_facts = facts.len();
        };
        for viewpoint in viewpoints {
            take_in(&mut record, &fleet.observed.facts);
            let Viewpoint { key, host, env, uses_helm, acts } = &viewpoint;
            if context.is_kubeconfig_chosen && *acts {
                check_choice(key.app.as_deref().or(key.image.as_deref()).unwrap_or_default(), env)?;
            }
            let Some(slot) = Slot::of(&record, key, env, runs_kubernetes) else { continue };
            if judged.contains(&slot.name) || !record.hosts.contains_key(host) {
                continue;
            }
            if !fleet.has_tried(*host) {
                fleet.observe(cluster, &[*host].into(), observer)?;
                take_in(&mut record, &fleet.observed.facts);
            }
            let Some(live) = fleet.host(*host) else { continue };
            let way = (*host, CHOOSING_KEYS.map(|key| env.get(key)), *uses_helm);
            if !answers.contains_key(&way) {
                let access = Access::find(live, env, *uses_helm, &context.limits)?;
                let seen =
                    ask_server(&mut Api { host: live, access: &access, limits: &context.limits })?;
                answers.insert(way.clone(), (access, seen));
            }
            let (access, seen) = &answers[&way];
            if let (true, Err(lack)) = (context.is_kubeconfig_chosen, &access.endpoint) {
                return Err(Diagnostic::error(lack)
                    .help("`kubectl config get-contexts` lists the contexts for --context"));
            }
            let recorded_objects = self.recorded_objects_of(&slot, &record, spec);
            let is_known = slot.is_known(Some(recorded_objects));
            let api = &mut Api { host: live, access, limits: &context.limits };
            let server = match slot.judge(api, seen.clone(), recorded_objects)? {
                ClusterMatch::Right(server) => server,
                ClusterMatch::Other(server, _) if cluster.options.is_rebuilt => {
                    self.forget(&slot, &record, &mut fleet.observed.facts, observer);
                    server
                }
                ClusterMatch::Other(_, refusal) => return Err(refusal),
                ClusterMatch::Unknown(error) => {
                    let at = slot.expected.as_ref().map(|known| format!(" at {}", known.server));
                    let name = format!("Kubernetes{}", at.unwrap_or_default());
                    if is_known && self.unknown.insert(name.clone()) {
                        observer.notice(
                            &error.into_warning().context(format_args!("cannot look at {name}")),
                        );
                    }
                    let unseen = access.endpoint.iter().map(|it| ApiServerReport {
                        server: it.server.clone(),
                        context: it.context.clone(),
                        uid: slot.expected.as_ref().and_then(|known| known.uid.clone()),
                        confirmed: false,
                    });
                    self.servers.extend(unseen);
                    self.silent.insert(slot.name.clone());
                    judged.insert(slot.name);
                    continue;
                }
            };
            self.servers.insert(ApiServerReport { confirmed: true, ..(&server).into() });
            // A server is not recorded if nothing identified it and the plan does not act on it.
            if is_known || *acts {
                fleet.observed.facts.push(Fact::ApiServer(slot.name.clone(), server));
            }
            judged.insert(slot.name);
        }
        Ok(())
    }

    fn recorded_objects_of(
        &mut self,
        slot: &Slot,
        record: &Record,
        spec: &Spec,
    ) -> &mut RecordedObjects {
        self.recorded_objects
            .entry(slot.name.clone())
            .or_insert_with(|| slot.recorded_objects(record, spec))
    }

    fn forget(
        &mut self,
        slot: &Slot,
        record: &Record,
        facts: &mut Vec<Fact>,
        observer: &dyn Observer,
    ) {
        facts.push(Fact::Rebuilt(slot.members(record)));
        self.recorded_objects.remove(&slot.name);
        if !std::mem::replace(&mut self.has_forgotten, true) {
            let note =
                "the cluster is taken as rebuilt: what caulk made in the old one is forgotten";
            observer.notice(&Diagnostic::note(note));
        }
    }

    fn report(&self, record: &Record) -> Vec<ApiServerReport> {
        let recorded =
            record.api_servers.values().map(Into::into).filter(|_| self.servers.is_empty());
        let all: BTreeSet<ApiServerReport> = self.servers.iter().cloned().chain(recorded).collect();
        all.into_iter().collect()
    }
}

impl From<&ApiServer> for ApiServerReport {
    fn from(ApiServer { uid, server, context, .. }: &ApiServer) -> Self {
        Self {
            server: server.clone(),
            context: context.clone(),
            uid: uid.clone(),
            confirmed: false,
        }
    }
}

impl fmt::Display for ApiServerReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubt = if self.confirmed { "" } else { ", not confirmed" };
        write!(f, "Kubernetes at {} (context {}){doubt}", self.server, self.context)
    }
}

/// The apps and commands that have run. On an SSH host, only those that used Kubernetes count.
fn recorded(record: &Record) -> Vec<Viewpoint> {
    let is_in_use = record.is_local() || !record.api_servers.is_empty();
    let apps = record.apps.iter().filter(|app| is_in_use || !app.created.is_empty());
    let launches = apps.map(|app| Viewpoint {
        key: launch_of(app),
        host: app.host,
        env: app.env.clone(),
        uses_helm: app.launch.iter().any(|kind| kind.starts_with("helm")),
        acts: false,
    });
    let is_command = |key: &StepKey| is_in_use && key.kind == StepKind::Run && key.host.is_none();
    let commands =
        record.steps.iter().filter(|(key, _)| is_command(key)).filter_map(|(key, state)| {
            let entry = record.spec.entry(key.image.as_deref()?)?;
            let host = state.success.as_ref()?.host;
            let of_host = record.host_spec(host).map(|host| &host.env);
            let env = Env::layered([&record.spec.env, &entry.env].into_iter().chain(of_host));
            Some(Viewpoint { key: key.clone(), host, env, uses_helm: false, acts: false })
        });
    launches.chain(commands).collect()
}

/// Refuses a `--kubeconfig` or `--context` that the env of `owner` would override.
fn check_choice(owner: &str, env: &Env) -> Result<(), Diagnostic> {
    let Some(key) = CHOOSING_KEYS.iter().find(|key| env.contains(key)) else { return Ok(()) };
    let message =
        format!("the env of {owner} sets {key}, which would override --kubeconfig and --context");
    Err(Diagnostic::error(message)
        .help(format!("leave those options out, or take {key} out of the env")))
}
