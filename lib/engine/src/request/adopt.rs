//! `adopt`: a file whose work another tool has done.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::Reference;
use caulk_plan::Operation;
use caulk_spec::{Concealed, Env, Spec, Ssh};

use super::{ApplyRequest, Editor, Intent};

#[derive(Debug)]
pub struct AdoptRequest {
    /// The file's name.
    pub name: String,
    pub spec: Spec,
    pub concealed: Concealed,
    /// What sealos ran each image with, its own ENV included.
    pub remembered: Vec<(Reference, Env)>,
    pub login: Ssh,
}

impl Editor<'_> {
    pub(super) fn adopt(&mut self, request: AdoptRequest) -> Result<Intent, Diagnostics> {
        let AdoptRequest { name, mut spec, concealed, remembered, login } = request;
        if self.record.kubernetes.as_ref().is_some_and(|state| !state.is_half_adopted()) {
            let cluster = &self.record.name;
            return Err(Diagnostic::error(format!("the cluster {cluster} is recorded already"))
                .help("`caulk apply` changes it; to adopt another, name it with --cluster")
                .into());
        }
        // Years later, an application's image is often lost, and the cluster needs none of them.
        let mut absent = Vec::new();
        for entry in std::mem::take(&mut spec.image) {
            match self.context.store.resolve(&entry.name)? {
                Some(_) => spec.image.push(entry),
                None => absent.push(entry.name.to_string()),
            }
        }
        let file = ApplyRequest {
            file: Some((name.clone(), spec)),
            concealed,
            login,
            ..Default::default()
        };
        let mut intent = self.apply(file)?;
        if !self.record.images.values().any(|image| image.is_rootfs) {
            let lacking = if absent.is_empty() { "one".to_owned() } else { absent.join(", ") };
            return Err(Diagnostic::error(format!("no rootfs that {name} names is in the store"))
                .help(format!("new nodes are made from it; load {lacking}, or name another"))
                .into());
        }
        if !absent.is_empty() {
            let message = format!("not in the store, and so left out: {}", absent.join(", "));
            let help = "what they installed goes on running; to record them, load them first";
            self.observer.notice(&Diagnostic::warning(message).help(help));
        }
        self.remember(&remembered)?;
        intent.goal.operation = Operation::Adopt;
        Ok(Intent { description: format!("adopt {name}"), ..intent })
    }

    /// Keeps what came from `-e`, as if it had been given to `caulk run`.
    fn remember(&mut self, remembered: &[(Reference, Env)]) -> Result<(), Diagnostic> {
        let spec = &mut self.record.spec;
        for entry in &mut spec.image {
            let image = self.catalog.open(&self.record.images[entry.id()].digest, None)?.image;
            let own = Env::from(image.description.env.as_slice());
            let of_entry = remembered.iter().filter(|(name, _)| *name == *entry.name);
            for (key, items) in of_entry.flat_map(|(_, env)| env.iter()) {
                // sealos lays spec.env over the remembered values, and makes the others itself.
                let is_overruled =
                    spec.env.contains(key) || key == "PATH" || key.starts_with("SEALOS_SYS");
                if !is_overruled && own.get(key) != Some(items.join(",")) {
                    entry.env.set(key, items);
                }
            }
        }
        Ok(())
    }
}
