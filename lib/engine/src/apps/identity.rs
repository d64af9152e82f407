//! Tells whether a kubeconfig leads to the Kubernetes that the record was made on.

use caulk_base::{Code, Diagnostic};
use caulk_objects::live::{DEFINITION, NAMESPACE, data_kind};
use caulk_objects::manifest::Declared;
use caulk_plan::Release;
use caulk_spec::record::{ApiServer, Created, InstalledApp, Object, StepKey, StepKind};
use caulk_spec::{Env, KubeAction, Record, Spec};

use super::api::Api;
use super::kubeconfig::Endpoint;
use super::review::as_object;
use super::{Fault, Result};

/// With one of these variables, an env can select another cluster than the host's kubeconfig does.
pub(super) const CHOOSING_KEYS: [&str; 3] =
    ["KUBECONFIG", "HELM_KUBECONTEXT", "HELM_KUBEAPISERVER"];

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The key under which the record stores a step's API server, and the entry that it has there.
#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) name: String,
    pub(crate) expected: Option<ApiServer>,
}

/// The objects and releases that the record says exist on one API server.
#[derive(Default)]
pub(crate) struct RecordedObjects {
    /// These identify a cluster whose UID is unknown. The flag is true if `kubectl apply` made the
    /// object.
    pub(super) signs: Vec<(Created, bool)>,
    /// These were given no namespace, so they are in the context's unless they are cluster-scoped.
    unplaced: Vec<Created>,
}

/// The result of contacting the API server that a kubeconfig selects.
#[derive(Clone)]
pub(super) enum Answer {
    Answers(ApiServer),
    Silent(Option<Endpoint>, Diagnostic),
}

pub(crate) enum ClusterMatch {
    Right(ApiServer),
    /// It is another cluster, or the same one rebuilt.
    Other(ApiServer, Diagnostic),
    Unknown(Diagnostic),
}

impl Slot {
    /// Returns `None` for the Kubernetes that caulk installed itself, which its hosts identify.
    pub(crate) fn of(
        record: &Record,
        step: &StepKey,
        env: &Env,
        runs_kubernetes: bool,
    ) -> Option<Self> {
        let name = ApiServer::key_of(step);
        let usual = record.api_servers.get(ApiServer::USUAL);
        let did_choose = record.installed_for(step).map(|app| chooses(&app.env));
        let own = record.api_servers.get(&name);
        if own.is_some() || chooses(env) || did_choose == Some(true) {
            let expected = own.or(usual.filter(|_| did_choose == Some(false)));
            return Some(Self { name, expected: expected.cloned() });
        }
        let usual = Self { name: ApiServer::USUAL.to_owned(), expected: usual.cloned() };
        (!runs_kubernetes).then_some(usual)
    }

    /// The launches and commands that have run on this API server.
    pub(super) fn members(&self, record: &Record) -> Vec<StepKey> {
        let launches = record.apps.iter().map(|app| (launch_of(app), chooses(&app.env)));
        let runs =
            record.steps.keys().filter(|key| key.kind == StepKind::Run && key.host.is_none());
        let is_member = |(key, did_choose): &(StepKey, bool)| {
            let name = ApiServer::key_of(key);
            let is_usual = !did_choose && !record.api_servers.contains_key(&name);
            name == self.name || (self.name == ApiServer::USUAL && is_usual)
        };
        let all = launches.chain(runs.map(|key| (key.clone(), false)));
        all.filter(is_member).map(|(key, _)| key).collect()
    }

    /// Collects what the record says exists on this API server. `spec` is the one with which the
    /// apps were launched.
    pub(super) fn recorded_objects(&self, record: &Record, spec: &Spec) -> RecordedObjects {
        let mut recorded_objects = RecordedObjects::default();
        for key in self.members(record) {
            let Some(app) = record.installed_for(&key) else {
                continue;
            };
            let mut launches = spec.app(&app.name).into_iter().flat_map(|app| &app.launch.kube);
            let was_applied = !launches.any(|kube| kube.action == KubeAction::Create);
            // An object is recorded before it is created, so it is only certain to exist if its
            // launch succeeded.
            let made = app.created.iter().filter(|_| record.success(&key).is_some());
            recorded_objects.signs.extend(made.map(|it| (it.clone(), was_applied)));
            recorded_objects.unplaced.extend(
                app.created
                    .iter()
                    .filter(|it| match it {
                        Created::Release { namespace, .. } => {
                            namespace.is_none() && !app.env.contains("HELM_NAMESPACE")
                        }
                        Created::Object(object) => object.namespace.is_none(),
                    })
                    .cloned(),
            );
        }
        recorded_objects
    }

    /// Whether the record holds anything that could tell this cluster from another.
    pub(crate) fn is_known(&self, recorded_objects: Option<&RecordedObjects>) -> bool {
        self.expected.is_some()
            || recorded_objects.is_some_and(|recorded_objects| !recorded_objects.signs.is_empty())
    }

    pub(crate) fn confirm(
        &self,
        api: &mut Api<'_>,
        recorded_objects: Option<&RecordedObjects>,
    ) -> Result<ClusterMatch> {
        match ask_server(api)? {
            Answer::Answers(seen) if Some(&seen) == self.expected.as_ref() => {
                Ok(ClusterMatch::Right(seen))
            }
            ask_server => {
                self.judge(api, ask_server, recorded_objects.unwrap_or(&RecordedObjects::default()))
            }
        }
    }

    pub(super) fn judge(
        &self,
        api: &mut Api<'_>,
        ask_server: Answer,
        recorded_objects: &RecordedObjects,
    ) -> Result<ClusterMatch> {
        let seen = match (ask_server, &self.expected) {
            (Answer::Answers(seen), _) => seen,
            (Answer::Silent(Some(endpoint), error), Some(known))
                if endpoint.server != known.server =>
            {
                let message = format!(
                    "the kubeconfig leads to {}, and the record to {}; which cluster that is cannot be told",
                    endpoint.server, known.server
                );
                return Err(error.context(message).help(how_to_choose(Some(known))).into());
            }
            (Answer::Silent(_, error), _) => return Ok(ClusterMatch::Unknown(error)),
        };
        let difference = match (&self.expected, &seen.uid) {
            (Some(ApiServer { uid: Some(known), .. }), Some(uid)) => (uid != known)
                .then(|| format!("its kube-system has the UID {uid}, and not {known}")),
            (Some(known), None) if known.server != seen.server => {
                Some("its address differs, and its kube-system cannot be read".to_owned())
            }
            _ => match holds_any(api, &recorded_objects.signs) {
                Err(Fault::Cluster(error)) => return Ok(ClusterMatch::Unknown(error)),
                holds => (!holds?).then(|| "it holds nothing of what the apps made".to_owned()),
            },
        };
        if let Some(difference) = difference {
            let error = self.refusal(&seen, &difference);
            return Ok(ClusterMatch::Other(seen, error));
        }
        let Some(known) = &self.expected else { return Ok(ClusterMatch::Right(seen)) };
        check_namespace(api, known, &seen, &recorded_objects.unplaced)?;
        Ok(ClusterMatch::Right(ApiServer { uid: seen.uid.or(known.uid.clone()), ..seen }))
    }

    fn refusal(&self, seen: &ApiServer, difference: &str) -> Diagnostic {
        let known = self.expected.as_ref();
        let recorded = known.map(|it| format!(", which was at {}", it.server)).unwrap_or_default();
        let message = format!(
            "the kubeconfig leads to another cluster: {} (context {}) is not the record's{recorded}: {difference}",
            seen.server, seen.context
        );
        Diagnostic::coded(Code::WrongCluster, message).help(format!(
            "{}. If the cluster was rebuilt, give --rebuilt: caulk then forgets what it made in \
             the old one, and `apply` launches the apps again",
            how_to_choose(known)
        ))
    }
}

pub(super) fn ask_server(api: &mut Api<'_>) -> Result<Answer> {
    let endpoint = match &api.access.endpoint {
        Ok(endpoint) => endpoint.clone(),
        Err(lack) => return Ok(Answer::Silent(None, Diagnostic::error(lack))),
    };
    let uid = match api.cluster_uid() {
        Err(Fault::Cluster(error)) => return Ok(Answer::Silent(Some(endpoint), error)),
        uid => uid?,
    };
    let Endpoint { server, context, namespace } = endpoint;
    Ok(Answer::Answers(ApiServer { uid, server, context, namespace }))
}

pub(super) fn launch_of(app: &InstalledApp) -> StepKey {
    StepKey::of_app(StepKind::Launch, &app.image, &app.name)
}

fn chooses(env: &Env) -> bool {
    CHOOSING_KEYS.iter().any(|key| env.contains(key))
}

fn how_to_choose(known: Option<&ApiServer>) -> String {
    let last =
        known.map(|it| format!("; the record's was last reached by the context {}", it.context));
    format!(
        "choose the right one with --kubeconfig or --context, or in the host's own kubeconfig{}. \
         For a second cluster, give --cluster a new name",
        last.unwrap_or_default()
    )
}

/// Whether the cluster has any of the most distinctive recorded objects. It returns true if there
/// is nothing to look for.
fn holds_any(api: &mut Api<'_>, signs: &[(Created, bool)]) -> Result<bool> {
    // A Namespace or a CRD is weak evidence, since many clusters have the same one. A Job or a Pod
    // is none, since it may have been cleaned up.
    let strength = |sign: &Created| match as_object(sign) {
        Some(object) if ["Job", "Pod"].contains(&object.kind.as_str()) => 0,
        Some(object) if matches!(data_kind(object), Some(NAMESPACE | DEFINITION)) => 1,
        _ => 2,
    };
    let Some(best) = signs.iter().map(|(sign, _)| strength(sign)).max().filter(|it| *it > 0) else {
        return Ok(true);
    };
    let signs = || signs.iter().filter(|(sign, _)| strength(sign) == best);
    for must_be_applied in [true, false] {
        let alike = signs().filter(|(_, was_applied)| *was_applied == must_be_applied);
        let wanted: Vec<Declared> =
            alike.filter_map(|(it, _)| Some(as_object(it)?.into())).collect();
        let found = api.get(&wanted.iter().collect::<Vec<_>>())?;
        let mut applied = found
            .iter()
            .filter(|live| live.annotation(LAST_APPLIED).is_some() || live.is_applied_on_server());
        if applied.next().is_some() || (!must_be_applied && !found.is_empty()) {
            return Ok(true);
        }
    }
    for (sign, _) in signs() {
        if let Created::Release { name, namespace } = sign.clone()
            && api.installed(&api.access.place(&Release { name, namespace }))?.is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Fails if the context's namespace has changed, since the recorded names that have no namespace
/// would then mean other objects.
fn check_namespace(
    api: &mut Api<'_>,
    known: &ApiServer,
    seen: &ApiServer,
    unplaced: &[Created],
) -> Result<()> {
    if known.namespace == seen.namespace {
        return Ok(());
    }
    let placed =
        |object: &Object| Object { namespace: Some(known.namespace.clone()), ..object.clone() };
    let wanted: Vec<Declared> =
        unplaced.iter().filter_map(|it| Some((&placed(as_object(it)?)).into())).collect();
    let found = api.get(&wanted.iter().collect::<Vec<_>>())?;
    let object = found.iter().find(|live| live.object.namespace.is_some()).map(|live| live.id());
    let release = unplaced.iter().find(|it| as_object(it).is_none()).cloned();
    let Some(thing) = object.or(release) else { return Ok(()) };
    let message = format!(
        "the context {} has the namespace {}, and {thing} was launched by one that had {}",
        seen.context, seen.namespace, known.namespace
    );
    let help = format!(
        "choose a context whose namespace is {}, or give this one that namespace",
        known.namespace
    );
    Err(Diagnostic::error(message).help(help).into())
}
