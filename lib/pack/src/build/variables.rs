//! Resolves `$NAME` in an instruction, and tracks which variables a build uses.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Limit, Span};
use caulk_image::Platform;
use indexmap::IndexMap;

use crate::kubefile::{Instruction, Keyword, Variables};

pub(super) type Values = IndexMap<String, String>;

const MOST_WARNINGS: usize = 100;
const PLATFORM_ARGUMENTS: [&str; 3] = ["TARGETPLATFORM", "TARGETARCH", "TARGETVARIANT"];

/// The arguments that every build has, as in a Dockerfile.
pub(super) fn automatic_arguments(target: &Platform) -> Values {
    let describe = |prefix: &str, platform: &Platform| {
        [
            ("PLATFORM", platform.to_string().as_str()),
            ("OS", platform.os()),
            ("ARCH", platform.architecture()),
            ("VARIANT", platform.variant().unwrap_or_default()),
        ]
        .map(|(name, value)| (format!("{prefix}{name}"), value.to_owned()))
    };
    describe("TARGET", target).into_iter().chain(describe("BUILD", &Platform::native())).collect()
}

pub(super) struct VariableUsage {
    limit: Limit,
    expanded_bytes: Cell<usize>,
    asked_for_platform: Cell<bool>,
    declared: RefCell<BTreeSet<String>>,
    /// The warnings are keyed by place and message, since each platform's build repeats them.
    warnings: RefCell<BTreeMap<(usize, String), Diagnostic>>,
}

impl VariableUsage {
    pub(super) fn new(limit: Limit) -> Self {
        Self {
            limit,
            expanded_bytes: Cell::default(),
            asked_for_platform: Cell::default(),
            declared: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    pub(super) fn asked_for_platform(&self) -> bool {
        self.asked_for_platform.get()
    }

    pub(super) fn declare(&self, argument: &str) {
        self.declared.borrow_mut().insert(argument.to_owned());
    }

    pub(super) fn warn<'a>(&self, warning: Diagnostic, span: impl Into<Option<&'a Span>>) {
        let span = span.into();
        let place = span.map_or(usize::MAX, |span| span.range().start);
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MOST_WARNINGS {
            warnings.insert((place, warning.message.clone()), warning.at(span));
        }
    }

    pub(super) fn into_warnings(self, build_args: &BTreeMap<String, String>) -> Vec<Diagnostic> {
        let declared = self.declared.into_inner();
        let unused = build_args.keys().filter(|&name| !declared.contains(name)).map(|name| {
            Diagnostic::warning(format!("--build-arg {name} was not used"))
                .help(format!("declare it with `ARG {name}`"))
        });
        self.warnings.into_inner().into_values().chain(unused).collect()
    }
}

pub(super) struct Scope<'a> {
    pub(super) instruction: &'a Instruction,
    /// The stage's env, which takes precedence over `arguments`.
    pub(super) env: Option<&'a Values>,
    pub(super) arguments: &'a Values,
    pub(super) platform: &'a Platform,
    pub(super) usage: &'a VariableUsage,
}

impl Variables for Scope<'_> {
    fn value(&self, name: &str, optional: bool) -> Result<Option<String>, Diagnostic> {
        let mut value =
            self.env.and_then(|env| env.get(name)).or(self.arguments.get(name)).cloned();
        let is_sealers_arch = name == "ARCH" && value.is_none() && self.copies_files();
        if is_sealers_arch {
            value = Some(self.platform.architecture().to_owned());
        }
        if is_sealers_arch || PLATFORM_ARGUMENTS.contains(&name) {
            self.usage.asked_for_platform.set(true);
        }
        if value.is_none() && !optional {
            let warning = Diagnostic::warning(format!("${name} is not set, so it becomes empty"))
                .help(format!(r"set it with ARG or ENV above, or write \${name} to keep the text"));
            self.usage.warn(warning, &self.instruction.span);
        }
        // Without a limit, a few lines of `ENV A=$A$A` would fill any memory.
        let bytes = self.usage.expanded_bytes.get() + value.as_ref().map_or(0, String::len);
        self.usage.expanded_bytes.set(bytes);
        self.usage.limit.check(bytes).map_err(|error| error.context("the expanded variables"))?;
        Ok(value)
    }
}

impl Scope<'_> {
    fn copies_files(&self) -> bool {
        use Keyword::{Add, App, Cni, Copy, Csi};
        matches!(self.instruction.keyword, Add | App | Cni | Copy | Csi)
    }
}
