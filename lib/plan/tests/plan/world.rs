//! A cluster that exists only as its record.

use caulk_base::{Diagnostics, Limits, Source};
use caulk_image::Digest;
use caulk_plan::{Goal, Inputs, Layout, Observed, Operation, Plan, Share, Task};
use caulk_spec::record::{Event, Node, PinnedImage};
use caulk_spec::{Loader, MASTER, Record};

use crate::images::Images;

pub(crate) struct World {
    pub(crate) record: Record,
    pub(crate) observed: Observed,
    pub(crate) operation: Operation,
    pub(crate) waits: bool,
    pub(crate) batch: Option<Share>,
    pub(crate) skipped: Option<&'static str>,
    pub(crate) done_by_hand: Vec<String>,
    images: Images,
}

impl World {
    pub(crate) fn new() -> Self {
        Self {
            record: Record::new(Default::default(), "id".to_owned()),
            observed: Observed::default(),
            operation: Operation::Converge,
            batch: None,
            waits: false,
            skipped: None,
            done_by_hand: Vec::new(),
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
                Images::is_rootfs(entry.name.repository()),
            );
            let stored = entry.via.iter().filter(|name| name.repository() != "absent");
            self.record.images[entry.id()].via = Vec::from_iter(stored.map(|name| PinnedImage {
                name: name.value.clone(),
                digest: Digest::of(name.to_string().as_bytes()),
            }));
        }
        self.record.last_file = spec.clone();
        self.record.want(spec).expect("the same dataRoot");
        self.name_nodes();
    }

    /// As the engine does once it has looked at the hosts. 192.0.2.7 is called `h7`.
    fn name_nodes(&mut self) {
        for id in self.record.hosts.keys().copied().collect::<Vec<_>>() {
            let Some(host) = self.record.host_spec(id).filter(|_| !self.record.is_member(id))
            else {
                continue;
            };
            let Ok(address) = host.address.name().parse() else { continue };
            let name = host.address.name().replace("192.0.2.", "h");
            let node = Node::new(name, address, host.has_role(MASTER));
            let known = &mut self.record.hosts[&id].node;
            *known = Some(Node { version: known.take().and_then(|it| it.version), ..node });
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        self.try_plan().expect("a plan")
    }

    pub(crate) fn try_plan(&self) -> Result<Plan, Diagnostics> {
        let record = &self.record;
        let has_hosts = record.hosts.values().any(|host| !host.leaving);
        let operation = if has_hosts { self.operation.clone() } else { Operation::Reset };
        let inputs = Inputs {
            record,
            goal: &Goal {
                batch: self.batch,
                skips_wait: !self.waits,
                skipped_images: self.skipped.map(str::to_owned).into_iter().collect(),
                done_by_hand: self.done_by_hand.clone(),
                ..Goal::for_all(operation, record)
            },
            catalog: &self.images,
            observed: &self.observed,
            layout: &Layout::new(record, "/local"),
            limits: &Limits::default(),
            template_seed: "seed",
            concealed: &Default::default(),
            is_root: false,
        };
        caulk_plan::plan(inputs)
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
        if let Some(maintenance) = plan.maintenance.clone() {
            self.record.begin_maintenance(maintenance);
        }
        let succeeded = !plan.shortfalls.has_errors();
        let end = (Event::Ended { succeeded, finished_images: Vec::new() }, None);
        let of_tasks = plan.tasks().flat_map(|task| self.events(task));
        let journal: Vec<_> = of_tasks.chain([end]).take(events).collect();
        let mut ran = Vec::new();
        for (event, line) in journal {
            self.record.apply(event);
            ran.extend(line);
        }
        self.record.end_run();
        ran
    }

    fn events(&self, task: &Task) -> Vec<(Event, Option<String>)> {
        let key = || task.key.clone();
        let host = self.record.hosts[&task.host()].to_string();
        let started = Event::Started {
            key: key(),
            title: String::new(),
            host_name: host.clone(),
            attempt: task.attempt.clone(),
        };
        let revision = Default::default();
        let mut events = vec![
            (started, None),
            (Event::Placed { key: key(), app: task.app.clone().map(Box::new), revision }, None),
        ];
        for line in task.remaining_lines() {
            let text = line.text.clone();
            let creates = line.creates.clone();
            events.push((
                Event::LineStarted { key: key(), text, job: "job".to_owned(), creates },
                None,
            ));
            events.push((
                Event::LineSucceeded { key: key(), revision },
                Some(format!("{host}: {}", line.text)),
            ));
        }
        events.push((
            Event::Succeeded {
                key: key(),
                success: task.success.clone(),
                outcome: task.outcome.clone(),
            },
            None,
        ));
        events
    }
}
