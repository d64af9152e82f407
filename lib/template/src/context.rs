//! The state of one rendering, which functions can reach: its templates and its budget.

use std::collections::HashMap;
use std::sync::Arc;

use caulk_base::{Source, Span, did_you_mean};
use jiff::Timestamp;

use crate::error::Result;
use crate::eval::{self, Output};
use crate::functions::{Patterns, Random};
use crate::syntax::{self, Body};
use crate::{Options, TemplateError, Value};

/// Reading or making this much data counts as a step, so that steps also bound memory.
const BYTES_PER_STEP: usize = 128;

pub struct Context<'a> {
    options: &'a Options,
    templates: HashMap<String, Arc<Body>>,
    steps: usize,
    /// How deeply `template`, `block`, `include` and `tpl` are nested.
    calls: usize,
    depth: usize,
    pub(crate) patterns: Patterns,
    random: Random,
    /// The current function call, which `draws` needs, and whether `random` has been seeded for it.
    call: Option<(Span, bool)>,
}

/// The size of a value, with shared parts counted each time they occur.
#[derive(Default)]
struct Weight {
    nodes: usize,
    bytes: usize,
}

impl<'a> Context<'a> {
    pub(crate) fn new(options: &'a Options) -> Self {
        let (templates, patterns) = Default::default();
        let random = Random::new(options.seed);
        Self { options, templates, steps: 0, calls: 0, depth: 0, patterns, random, call: None }
    }

    pub fn options(&self) -> &'a Options {
        self.options
    }

    pub(crate) fn begin_call(&mut self, name: &Span) {
        if self.options.draws.is_some() {
            self.call = Some((name.clone(), false));
        }
    }

    pub(crate) fn random(&mut self) -> &mut Random {
        if let Some((draws, (call, is_seeded))) =
            self.options.draws.as_ref().zip(self.call.as_mut())
            && !std::mem::replace(is_seeded, true)
        {
            self.random = Random::new(Some(draws.next_seed(call)));
        }
        &mut self.random
    }

    pub(crate) fn now(&self) -> Timestamp {
        match self.options.draws.as_ref().zip(self.call.as_ref()) {
            Some((draws, (call, _))) => draws.time(call),
            None => self.options.now.unwrap_or_else(Timestamp::now),
        }
    }

    /// Renders another text within the same limits. Its definitions join the known ones.
    pub fn render(&mut self, source: &Arc<Source>, data: &Value) -> Result<Vec<u8>> {
        self.count_call()?;
        let body = self.parse(source)?;
        Ok(eval::fill(Output::default(), self, &body, data)?.bytes)
    }

    /// Renders the text that everything starts from, with the helpers' definitions.
    pub(crate) fn start(
        mut self,
        source: &Arc<Source>,
        data: &Value,
        output: Output,
    ) -> Result<Output> {
        for helper in &self.options.helpers {
            self.parse(helper)?;
        }
        let body = self.parse(source)?;
        eval::fill(output, &mut self, &body, data)
    }

    fn parse(&mut self, source: &Arc<Source>) -> Result<Body> {
        let limits = &self.options.limits;
        limits.file_bytes.check(source.text().len()).map_err(|over| over.context(source.name()))?;
        self.spend_bytes(source.text().len())?;
        let functions = &self.options.functions;
        let parsed = syntax::parse(source, functions, limits.template_depth, self.depth)?;
        let definitions = parsed.definitions.into_iter();
        self.templates.extend(definitions.map(|(name, body)| (name, Arc::new(body))));
        Ok(parsed.body)
    }

    /// Renders a template that `define` or `block` has named.
    pub fn include(&mut self, name: &str, data: &Value) -> Result<Vec<u8>> {
        let body = self.template(name)?;
        Ok(eval::fill(Output::default(), self, &body, data)?.bytes)
    }

    pub(crate) fn template(&mut self, name: &str) -> Result<Arc<Body>> {
        self.count_call()?;
        self.templates.get(name).cloned().ok_or_else(|| {
            let mut names: Vec<&str> = self.templates.keys().map(String::as_str).collect();
            names.sort_unstable();
            TemplateError::new(format!("no template is named `{name}`"))
                .help(did_you_mean(name, names))
        })
    }

    fn count_call(&mut self) -> Result<()> {
        self.calls += 1;
        Ok(self.options.limits.template_calls.check(self.calls)?)
    }

    pub(crate) fn descend(&mut self) -> Result<()> {
        self.options.limits.template_depth.check(self.depth + 1)?;
        self.depth += 1;
        Ok(())
    }

    pub(crate) fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        Ok(self.options.limits.template_steps.check(self.steps)?)
    }

    pub(crate) fn spend_bytes(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    /// Fails if a text of this size is over the limit. A function that multiplies its input calls
    /// this first.
    pub(crate) fn allow_bytes(&self, bytes: usize) -> Result<()> {
        Ok(self.options.limits.template_bytes.check(bytes)?)
    }

    /// Like [`Self::allow_bytes`], for a list. It also counts the items as steps.
    pub(crate) fn allow_items(&mut self, items: usize) -> Result<()> {
        self.options.limits.nodes.check(items)?;
        self.spend_bytes(items.saturating_mul(size_of::<Value>()))
    }

    /// Fails if a value is too large to walk through, or contains itself.
    ///
    /// Code that prints, copies or compares whole values relies on this check having been made.
    pub(crate) fn allow_walk(&mut self, value: &Value) -> Result<()> {
        let mut weight = Weight::default();
        self.weigh(value, 0, &mut weight)?;
        self.spend(weight.nodes)?;
        self.spend_bytes(weight.bytes)
    }

    fn weigh(&self, value: &Value, level: usize, weight: &mut Weight) -> Result<()> {
        let limits = &self.options.limits;
        weight.nodes += 1;
        // Each level may be written as indentation.
        weight.bytes += level;
        limits.nodes.check(weight.nodes)?;
        limits.nesting.check(level)?;
        match value {
            Value::Text(text) => weight.bytes += text.len(),
            Value::List(list) => {
                list.iter().try_for_each(|item| self.weigh(item, level + 1, weight))?;
            }
            Value::Map(map) => {
                for (key, item) in map.entries() {
                    weight.bytes += key.len();
                    self.weigh(&item, level + 1, weight)?;
                }
            }
            Value::Object(object) => {
                let mut members = object.members().iter();
                members.try_for_each(|(_, item)| self.weigh(item, level + 1, weight))?;
            }
            _ => {}
        }
        self.allow_bytes(weight.bytes)
    }
}
