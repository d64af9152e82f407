//! What `e2e/hosts/probe` saw on a host, and the switches that make it wait or fail.

use std::collections::BTreeMap;
use std::iter;

use crate::Host;

/// One run of the probe.
#[derive(Debug)]
pub struct Call {
    pub arguments: Vec<String>,
    pub folder: String,
    pub user_id: String,
    pub env: BTreeMap<String, String>,
}

impl Call {
    pub fn var(&self, key: &str) -> Option<&str> {
        self.env.get(key).map(String::as_str)
    }

    fn read<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let count = fields.next()?.parse().expect("a count of arguments");
        let arguments = fields.take(count).map(str::to_owned).collect();
        let (folder, user_id) = (fields.next()?.to_owned(), fields.next()?.to_owned());
        let env = fields.map_while(|entry| entry.split_once('='));
        let env = env.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        Some(Self { arguments, folder, user_id, env })
    }
}

impl Host {
    /// The probe's calls since a test last took them, oldest first.
    #[track_caller]
    pub fn take_calls(&self) -> Vec<Call> {
        let log = self.sh("touch /srv/calls; cat /srv/calls; rm /srv/calls");
        let mut fields = log.split_terminator('\0');
        iter::from_fn(|| Call::read(&mut fields)).collect()
    }

    /// As [`Self::take_calls`], where there must be exactly one.
    #[track_caller]
    pub fn take_call(&self) -> Call {
        let mut calls = self.take_calls();
        assert!(calls.len() == 1, "expected one call of the probe on {self}: {calls:#?}");
        calls.remove(0)
    }

    /// As [`Self::take_calls`], as text: `a 1; b` stands for `probe a 1`, then `probe b`.
    #[track_caller]
    pub fn ran(&self) -> String {
        let calls = self.take_calls().into_iter().map(|call| call.arguments.join(" "));
        calls.collect::<Vec<_>>().join("; ")
    }

    /// `probe NAME` exits with status 7 until it is released.
    pub fn fail(&self, name: &str) {
        self.write(&format!("/srv/fail/{name}/on"), "");
    }

    /// `probe NAME` waits until it is released.
    pub fn hold(&self, name: &str) {
        self.write(&format!("/srv/hold/{name}/on"), "");
    }

    pub fn release(&self, name: &str) {
        self.sh(&format!("rm -f /srv/fail/{name}/on /srv/hold/{name}/on"));
    }

    /// Whether `probe NAME` has noted its call and is waiting.
    pub fn is_holding(&self, name: &str) -> bool {
        let sleeping = format!(r#"pgrep -x sleep -P "$(pgrep -d, -f '[p]robe {name}')""#);
        self.try_sh(&sleeping).code == Some(0)
    }
}
