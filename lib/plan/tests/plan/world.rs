//! A cluster that exists only as its record.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_image::{App, ClusterImage, Digest, ImageKind, Platform};
use caulk_plan::{Catalog, Goal, Image, Inputs, Layout, Plan, Task};
use caulk_spec::record::{Event, HostId};
use caulk_spec::{Loader, Record};

/// `base` is a patch, `tool` an application, and `shop` holds the apps `db` and `web`.
struct Images(HashMap<Digest, Arc<Image>>);

impl Images {
    fn new() -> Self {
        let mut images = HashMap::new();
        for name in ["base:1", "base:2", "tool:1", "tool:2", "shop:1"] {
            let app = |name: &str| App {
                name: name.to_owned(),
                cmds: vec![format!("start {name}")],
                ..App::default()
            };
            let description = match &name[..4] {
                "shop" => {
                    ClusterImage { apps: vec![app("db"), app("web")], ..ClusterImage::default() }
                }
                repository => ClusterImage {
                    kind: if repository == "base" {
                        ImageKind::Patch
                    } else {
                        ImageKind::Application
                    },
                    cmd: vec![format!("{name} first"), format!("{name} second")],
                    ..ClusterImage::default()
                },
            };
            let image = Image::new(
                description,
                &[],
                Box::new(|_| Err(std::io::ErrorKind::NotFound.into())),
            );
            images.insert(Digest::of(name.as_bytes()), Arc::new(image));
        }
        Self(images)
    }
}

impl Catalog for Images {
    fn image(&self, digest: &Digest, _: Option<&Platform>) -> Result<Arc<Image>, Diagnostic> {
        Ok(self.0[digest].clone())
    }

    fn placed(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic> {
        Err(Diagnostic::error(format!("no file {digest} was rendered")))
    }
}

pub(crate) struct World {
    pub(crate) record: Record,
    pub(crate) unreachable: BTreeSet<HostId>,
    images: Images,
}

impl World {
    pub(crate) fn new() -> Self {
        Self {
            record: Record::new(Default::default(), "id".to_owned()),
            unreachable: BTreeSet::new(),
            images: Images::new(),
        }
    }

    pub(crate) fn want(&mut self, spec: &str) {
        let text = format!("apiVersion: caulk/v1\nkind: Cluster\nspec: {spec}");
        let spec = Loader::default()
            .load(&Source::new("Clusterfile", text))
            .expect("a valid file")
            .cluster
            .spec;
        for entry in &spec.image {
            self.record.pin(
                entry.id(),
                entry.name.value.clone(),
                Digest::of(entry.name.to_string().as_bytes()),
                false,
            );
        }
        self.record.last_file = spec.clone();
        self.record.want(spec).expect("the same dataRoot");
    }

    pub(crate) fn plan(&self) -> Plan {
        let record = &self.record;
        let (images, hosts) =
            (record.images.keys().cloned().collect(), record.hosts.keys().copied().collect());
        let inputs = Inputs {
            record,
            goal: &Goal { installs: true, images, hosts, ..Goal::default() },
            catalog: &self.images,
            unreachable: &self.unreachable,
            layout: &Layout::new(record, "/local"),
            limits: &Limits::default(),
            template_seed: "seed",
            is_root: false,
        };
        caulk_plan::plan(&inputs).expect("a plan")
    }

    /// Applies `spec` whole, and gives back the lines that ran, as `host: line`.
    pub(crate) fn apply(&mut self, spec: &str) -> Vec<String> {
        self.want(spec);
        self.execute(usize::MAX)
    }

    /// Stops dead after `events` lines of the journal.
    pub(crate) fn execute(&mut self, events: usize) -> Vec<String> {
        let plan = self.plan();
        self.record.abandon(&plan.abandoned);
        self.record.serial += 1;
        let journal: Vec<_> =
            plan.tasks().flat_map(|task| self.events(task)).take(events).collect();
        let mut ran = Vec::new();
        for (event, line) in journal {
            self.record.apply(event);
            ran.extend(line);
        }
        self.record.settle();
        ran
    }

    fn events(&self, task: &Task) -> Vec<(Event, Option<String>)> {
        let (key, host) = (|| task.key.clone(), self.record.hosts[&task.host()].to_string());
        let started = Event::Started {
            key: key(),
            title: String::new(),
            host_name: host.clone(),
            attempt: task.attempt.clone(),
        };
        let mut events = vec![
            (started, None),
            (Event::Placed { key: key(), app: task.app.clone().map(Box::new) }, None),
        ];
        for line in task.remaining_lines() {
            let (text, creates) = (line.text.clone(), line.creates.clone());
            events.push((
                Event::LineStarted { key: key(), text, job: "job".to_owned(), creates },
                None,
            ));
            events.push((
                Event::LineSucceeded { key: key() },
                Some(format!("{host}: {}", line.text)),
            ));
        }
        events.push((
            Event::Succeeded {
                key: key(),
                success: task.success.clone(),
                gains: task.gains.clone(),
            },
            None,
        ));
        events
    }
}
