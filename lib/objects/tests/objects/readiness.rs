use caulk_objects::pods::{self, Log};
use caulk_objects::readiness::{self, Readiness};

use crate::live;

fn verdict(kind: &str, spec: &str, status: &str) -> String {
    let fields =
        format!("metadata: {{name: web, generation: 2}}, spec: {{{spec}}}, status: {{{status}}}");
    match readiness::of(&live(kind, &fields)) {
        Readiness::Ready => "ready".to_owned(),
        Readiness::Waiting(why) => why,
        Readiness::Failed(why) => format!("failed: {why}"),
    }
}

#[test]
fn a_workload_is_ready_once_all_its_replicas_are_updated_and_ready() {
    let deployment = |all, updated, ready| {
        format!(
            "replicas: {all}, updatedReplicas: {updated}, readyReplicas: {ready}, availableReplicas: {ready}"
        )
    };
    let daemons = |updated, ready| {
        format!(
            "desiredNumberScheduled: 3, updatedNumberScheduled: {updated}, numberReady: {ready}, numberAvailable: {ready}"
        )
    };
    let partition = "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}";
    let by_hand = "replicas: 3, updateStrategy: {type: OnDelete}";
    for (kind, spec, status, expected) in [
        ("Deployment", "replicas: 2", deployment(2, 2, 2), "ready"),
        ("Deployment", "replicas: 0", deployment(0, 0, 0), "ready"),
        ("Deployment", "replicas: 2", deployment(3, 1, 2), "1 of 2 replicas are updated"),
        ("Deployment", "", deployment(2, 1, 1), "yet to replace 1 of the old"),
        ("Deployment", "replicas: 2", deployment(2, 2, 1), "1 of 2 replicas are ready"),
        ("Deployment", "replicas: 2, paused: true", deployment(2, 0, 2), "ready"),
        ("StatefulSet", "replicas: 3", deployment(3, 1, 3), "1 of 3 replicas are updated"),
        ("StatefulSet", "replicas: 2", deployment(3, 3, 3), "yet to stop"),
        ("StatefulSet", partition, deployment(3, 1, 3), "ready"),
        ("StatefulSet", by_hand, deployment(3, 0, 3), "ready"),
        ("StatefulSet", by_hand, deployment(3, 0, 2), "2 of 3 replicas are ready"),
        ("DaemonSet", "", daemons(3, 3), "ready"),
        ("DaemonSet", "", daemons(2, 3), "2 of 3 replicas are updated"),
        ("DaemonSet", "", daemons(3, 1), "1 of 3 replicas are ready"),
    ] {
        let kind = format!("apps/v1 {kind}");
        let found = verdict(&kind, spec, &format!("observedGeneration: 2, {status}"));
        assert!(
            found == expected || (expected != "ready" && found.contains(expected)),
            "{kind} {spec}: {found}"
        );
        // The same counts say nothing while they are those of an earlier version.
        for seen in ["observedGeneration: 1, ", ""] {
            assert!(verdict(&kind, spec, &format!("{seen}{status}")).contains("has not yet seen"));
        }
    }
}

#[test]
fn other_kinds_go_by_their_phase_or_their_conditions() {
    let is = |name: &str, status: &str| {
        format!("conditions: [{{type: {name}, status: '{status}', reason: Why}}]")
    };
    for (kind, status, expected) in [
        ("batch/v1 Job", is("Complete", "True"), "ready"),
        ("batch/v1 Job", "active: 1".to_owned(), "it is not complete"),
        ("batch/v1 Job", is("Failed", "True"), "failed: Failed is True: Why"),
        ("v1 PersistentVolumeClaim", "phase: Bound".to_owned(), "ready"),
        ("v1 PersistentVolumeClaim", "phase: Pending".to_owned(), "it is not bound"),
        ("v1 Pod", "phase: Succeeded".to_owned(), "ready"),
        ("v1 Pod", is("Ready", "False"), "Ready is False: Why"),
        (
            "apiextensions.k8s.io/v1 CustomResourceDefinition",
            String::new(),
            "it is not Established",
        ),
        ("v1 ConfigMap", String::new(), "ready"),
        ("a.example/v1 Job", String::new(), "ready"),
        ("a.example/v1 Shelf", is("Ready", "True"), "ready"),
        ("a.example/v1 Shelf", is("Ready", "Unknown"), "Ready is Unknown: Why"),
        ("a.example/v1 Shelf", is("Stalled", "True"), "Stalled is True: Why"),
        ("a.example/v1 Shelf", is("Reconciling", "False"), "ready"),
    ] {
        assert_eq!(verdict(kind, "", &status), expected, "{kind} {status}");
    }
}

const CRASHING: &str = "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3, reason: Error}}";
const UNPULLED: &str = "state: {waiting: {reason: ImagePullBackOff}}";
const STARTING: &str = "state: {running: {}}";

fn pod(name: &str, revision: &str, container: &str) -> caulk_objects::live::Live {
    let metadata = format!(
        "name: {name}, labels: {{controller-revision-hash: {revision}}}, ownerReferences: [{{uid: u}}]"
    );
    let status = format!("containerStatuses: [{{name: c, image: 'a.example/web:2', {container}}}]");
    live("v1 Pod", &format!("metadata: {{{metadata}}}, status: {{{status}}}"))
}

#[test]
fn a_pods_trouble_is_named_with_the_log_that_explains_it() {
    for (container, problem, log) in [
        (CRASHING, "exited with 3 (Error)", Some(Log::Previous)),
        (UNPULLED, "image a.example/web:2: ImagePullBackOff", None),
        (STARTING, "runs, and is not ready", Some(Log::Current)),
    ] {
        let culprit = pods::culprit(&pod("web-0", "a", container)).unwrap();
        assert!(culprit.problem.contains(problem), "{}", culprit.problem);
        assert_eq!(culprit.log, log);
    }
    assert_eq!(pods::culprit(&pod("web-0", "a", "ready: true")), None);
}

#[test]
fn only_a_broken_pod_that_the_update_would_replace_blocks_its_stateful_set() {
    let set = |uid: &str, strategy: &str| {
        let status = "status: {observedGeneration: 2, updateRevision: new}";
        let metadata = format!("metadata: {{name: web, uid: {uid}, generation: 2}}");
        live(
            "apps/v1 StatefulSet",
            &format!("{metadata}, spec: {{updateStrategy: {{{strategy}}}}}, {status}"),
        )
    };
    for (pod, set, expected) in [
        (pod("web-0", "old", CRASHING), set("u", ""), true),
        (pod("web-0", "old", UNPULLED), set("u", ""), true),
        (pod("web-0", "old", STARTING), set("u", ""), false),
        (pod("web-0", "new", CRASHING), set("u", ""), false),
        (pod("web-0", "old", CRASHING), set("other", ""), false),
        (pod("web-0", "old", CRASHING), set("u", "type: OnDelete"), false),
        (pod("web-0", "old", CRASHING), set("u", "rollingUpdate: {partition: 1}"), false),
    ] {
        assert_eq!(pods::blocks_update(&pod, &set), expected, "{} {}", pod.value, set.value);
    }
}
