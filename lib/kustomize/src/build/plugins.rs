//! `generators`, `transformers` and `validators`: plugins whose settings are objects themselves.

use std::collections::HashMap;
use std::rc::Rc;

use caulk_base::{Diagnostic, Span};
use caulk_yaml::Node;

use super::{Gathered, Layer, reached_through};
use crate::Result;
use crate::context::Context;
use crate::generate::absorb;
use crate::model::Text;
use crate::plugin::{self, Role};
use crate::resource::{MARK, Origin, Resource, Resources, Switch, read};
use crate::tree::json;

/// This annotation identifies an object after a transformer has renamed it.
const ID: &str = "kustomize.config.k8s.io/id";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";

impl Layer<'_> {
    pub(super) fn run_generators(
        &self,
        resources: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        for config in self.settings(&self.file.generators, context)? {
            let made = match config.api_version() {
                "builtin" => self.builtin_generator(&config, context),
                _ => self.external_generator(&config, context),
            };
            let add = |made: Resource| absorb(resources, made.with_origin(origin_of(&config)));
            let added = made.and_then(|made| made.into_iter().try_for_each(add));
            added.map_err(|error| within(error, &config))?;
        }
        Ok(())
    }

    pub(super) fn run_transformers(
        &self,
        resources: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        for config in self.settings(&self.file.transformers, context)? {
            self.run(Role::Transformer, &config, resources, context)?;
            resources.note_transformer(origin_of(&config));
        }
        Ok(())
    }

    pub(super) fn run_validators(
        &self,
        resources: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        for config in self.settings(&self.file.validators, context)? {
            let before = contents(resources)?;
            self.run(Role::Validator, &config, resources, context)?;
            if contents(resources)? != before {
                let error = Diagnostic::error("this validator changed the objects");
                return Err(error.at(config.span()).help("list it under `transformers`"));
            }
        }
        Ok(())
    }

    /// The settings that are written in place come first, as in kustomize.
    fn settings(&self, entries: &[Text], context: &mut Context) -> Result<Vec<Resource>> {
        let mut gathered = Gathered::default();
        for entry in entries.iter().filter(|entry| read::is_inline(entry)) {
            let origin = self.origin.as_ref().map(|origin| Rc::new(origin.join(&self.file_name)));
            let add =
                |config: Resource| gathered.resources.push(config.with_origin(origin.clone()));
            read::documents(&read::inline(entry), &context.limits, &mut context.warnings)
                .and_then(|documents| context.resources(documents)?.into_iter().try_for_each(add))
                .map_err(|error| reached_through(error, entry))?;
        }
        for entry in entries.iter().filter(|entry| !read::is_inline(entry)) {
            self.gather(entry, &mut gathered, context)?;
        }
        let mut configs = gathered.resources.into_vec();
        configs.iter_mut().for_each(|config| _ = take_annotation(config, MARK));
        Ok(configs)
    }

    fn run(
        &self,
        role: Role,
        config: &Resource,
        resources: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        let result = match config.api_version() {
            "builtin" => self.builtin_transformer(config, resources, context),
            _ => self.external_transformer(role, config, resources, context),
        };
        result.map_err(|error| within(error, config))
    }

    fn external_generator(
        &self,
        config: &Resource,
        context: &mut Context,
    ) -> Result<Vec<Resource>> {
        let warnings = &mut context.warnings;
        let documents = plugin::run(&self.root, Role::Generator, &config.node, vec![], warnings)?;
        let with_options = |mut resource: Resource| {
            let behavior = take_annotation(&mut resource, BEHAVIOR).unwrap_or_default();
            resource.set_behavior(&behavior);
            match take_annotation(&mut resource, NEEDS_HASH).as_deref() {
                Some("1" | "t" | "T" | "true" | "True" | "TRUE") => {
                    resource.turn_on(Switch::NEEDS_HASH)
                }
                None | Some("0" | "f" | "F" | "false" | "False" | "FALSE") => {}
                Some(_) => {
                    let error = Diagnostic::error(format!("`{NEEDS_HASH}` must be true or false"));
                    return Err(resource.name_in_error(error));
                }
            }
            Ok(resource)
        };
        context.resources(documents)?.into_iter().map(with_options).collect()
    }

    fn external_transformer(
        &self,
        role: Role,
        config: &Resource,
        resources: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        let given = std::mem::take(resources).into_vec();
        let mut input = Vec::new();
        for (number, mut resource) in given.iter().cloned().enumerate() {
            resource.edit_strings("annotations", |annotations| {
                annotations.remove(MARK);
                annotations.insert(ID, Node::string(number.to_string()));
            });
            json::normalize(&mut resource.node, &mut context.warnings)?;
            input.push(resource.node);
        }
        let documents = plugin::run(&self.root, role, &config.node, input, &mut context.warnings)?;
        // As in kustomize, an object that was renamed counts as new, and goes last.
        let places: HashMap<_, _> = given.iter().map(Resource::id).zip(0..).collect();
        let mut output = Vec::new();
        for mut resource in context.resources(documents)? {
            let number = take_annotation(&mut resource, ID).and_then(|it| it.parse::<usize>().ok());
            if let Some(old) = number.and_then(|number| given.get(number)) {
                resource.vars.clone_from(&old.vars);
                if old.has_history() {
                    *resource.record() = old.history.clone();
                }
            }
            let place = places.get(&resource.id()).copied();
            output.push((place.unwrap_or(usize::MAX), resource));
        }
        output.sort_by_key(|(place, _)| *place);
        resources.append(output.into_iter().map(|(_, resource)| resource).collect())
    }
}

/// Lists what a validator must not change, which is everything but the label `validated-by`.
fn contents(resources: &Resources) -> Result<Vec<(String, usize)>> {
    let content = |mut resource: Resource| {
        resource.edit_strings("labels", |labels| _ = labels.remove("validated-by"));
        resource.edit_strings("annotations", |annotations| _ = annotations.remove(MARK));
        json::normalize(&mut resource.node, &mut Vec::new())?;
        Ok((json::to_json(&resource.node, false), resource.former_ids().count()))
    };
    resources.iter().cloned().map(content).collect()
}

fn take_annotation(resource: &mut Resource, key: &str) -> Option<String> {
    let value = resource.annotation(key)?.to_owned();
    resource.edit_strings("annotations", |annotations| _ = annotations.remove(key));
    Some(value)
}

fn origin_of(config: &Resource) -> Option<Rc<Origin>> {
    let plugin = [config.api_version(), config.kind(), config.name(), config.namespace()];
    Some(Rc::new(config.history.origin.as_ref()?.configuring(plugin)))
}

/// Points at a plugin's settings, unless the error is in their file already.
fn within(error: Diagnostic, config: &Resource) -> Diagnostic {
    let is_there = |span: &Span| {
        error.labels.iter().any(|it| it.span.source().name() == span.origin().source().name())
    };
    if config.span().is_some_and(is_there) { error } else { error.at(config.span()) }
}
