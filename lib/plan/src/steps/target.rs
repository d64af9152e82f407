//! One image, or one of its apps, as one host gets it.

use std::collections::BTreeMap;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_image::{App, Digest};
use caulk_spec::record::{Fingerprint, HostId, Success};
use caulk_spec::{Command, Config, Entry, Env};
use caulk_template::Fixed;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::progress::Prints;
use crate::Image;
use crate::files::{self, Rendering};
use crate::planner::Planner;

pub(super) struct Target<'a> {
    pub(super) entry: &'a Entry,
    pub(super) digest: &'a Digest,
    pub(super) image: Arc<Image>,
    pub(super) host: HostId,
    /// Those that bear on this image, with their paths from its root.
    pub(super) configs: Vec<Config>,
}

/// An env in the three forms that fingerprints need.
pub(super) struct Layers {
    portable: Env,
    pub(super) lasting: Env,
    /// What is really used.
    pub(super) exact: Env,
}

impl Target<'_> {
    pub(super) fn command(&self) -> Command {
        self.entry.own_command().unwrap_or_else(|| Command::default_of(&self.image.description))
    }
}

impl Layers {
    pub(super) fn prints(&self, inputs: &Value) -> Prints {
        let print = |env: &Env| {
            Fingerprint::of(
                &json!({"inputs": inputs, "env": env.iter().collect::<BTreeMap<_, _>>()}),
            )
        };
        Prints {
            lasting: print(&self.lasting),
            exact: print(&self.exact),
            portable: Some(print(&self.portable)),
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn target(&self, entry: &'a Entry, host: HostId) -> Result<Target<'a>, Diagnostic> {
        let record = self.record();
        let on_host = |error: Diagnostic| match record.hosts.get(&host) {
            Some(host) => error.context(format_args!("on {host}")),
            None => error,
        };
        let image = self.image(entry, host).map_err(on_host)?;
        let configs = files::configs_for(&record.spec, entry, &image, self.inputs.limits)?;
        Ok(Target { entry, digest: &record.images[entry.id()].digest, image, host, configs })
    }

    pub(super) fn layers(&self, target: &Target<'_>, app: Option<&App>) -> Layers {
        let spec = &self.record().spec;
        let mut env = Env::from(target.image.description.env.as_slice());
        // It is the PATH of the image's builder, which means nothing on a host.
        env.unset("PATH");
        app.iter().for_each(|app| env.overlay(&Env::from(app.env.as_slice())));
        let mut given = Env::layered([&spec.env, &target.entry.env]);
        if let Some(app) = app.and_then(|app| spec.app(&app.name)) {
            given.overlay(&app.env);
            app.launch.shell.iter().for_each(|shell| given.overlay(&shell.envs));
        }
        env.overlay(&given);
        let of_host = self.record().host_spec(target.host).map(|host| &host.env);
        let lasting = Env::layered([&env].into_iter().chain(of_host));
        let is_for_this_run = self.inputs.goal.images.contains(target.entry.id()) || app.is_some();
        let once = Some(&self.inputs.goal.once).filter(|_| is_for_this_run);
        let mut exact = Env::layered([&lasting].into_iter().chain(once));
        if let Some(builtins) = self.builtins(target.host) {
            builtins.lay_over(
                &mut exact,
                &Env::layered([&given].into_iter().chain(of_host).chain(once)),
            );
        }
        Layers { exact, lasting, portable: env }
    }

    /// The image's env without any host's.
    pub(super) fn portable_env(&self, target: &Target<'_>) -> Env {
        self.layers(target, None).portable
    }

    /// Whether a success of a step that any master can do had today's inputs.
    ///
    /// It is judged as its own host would get the step now, so that falling back on another
    /// master, which may have another env, reruns nothing.
    pub(super) fn holds_anywhere(
        &self,
        success: &Success,
        target: &Target<'a>,
        prints: impl Fn(&Target<'a>) -> Prints,
    ) -> bool {
        let is_still_here =
            self.record().hosts.get(&success.host).is_some_and(|host| !host.leaving);
        match self.target(target.entry, success.host) {
            Ok(there) if is_still_here => prints(&there).lasting == success.fingerprint,
            _ => prints(target).portable == success.portable,
        }
    }

    /// Random values and the time stay the same for one entry, and where `per_host`, one host.
    pub(super) fn rendering<'t>(
        &self,
        target: &'t Target<'_>,
        env: &'t Env,
        per_host: bool,
    ) -> Rendering<'t>
    where
        'a: 't,
    {
        let host = per_host.then_some(target.host);
        let seed =
            Sha256::digest(json!([self.inputs.template_seed, target.entry.id(), host]).to_string());
        let now = self.inputs.record.template_times.of(target.entry.id(), host);
        Rendering::new(&target.image, env, Fixed { seed: seed.into(), now }, self.inputs.limits)
    }
}
