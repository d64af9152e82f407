//! Finds the state files, loads each, and follows its `helmfiles`.

mod dialect;
mod files;
mod from_parent;
mod inherit;
mod overrides;
mod policy;
mod templates;

use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Span};
use caulk_layers::{Chain, Environment, LoadError, Loaded, Overrides, Policy, Request, Typing};
use caulk_yaml::{Mapping, Node};

use self::dialect::StateFile;
use self::from_parent::FromParent;
use crate::model::Field;
use crate::selector::Selector;
use crate::state::Location;
use crate::{Helmfile, State, SubHelmfile};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// A state comes after its sub-helmfiles.
    Forward,
    /// Files, states and releases come in reverse order, for removal.
    Reverse,
}

#[must_use]
pub enum Matched {
    Some,
    /// No release matched, for this reason.
    None(Diagnostic),
}

/// Does a command's work on one state, and says whether any of its releases matched.
pub(crate) type Visitor<'a> = dyn FnMut(&State) -> Result<bool, Diagnostic> + 'a;

/// What a state file is given by the command line, or by the file that names it.
struct Call<'a> {
    /// The working directory that helmfile's own process would have.
    working_folder: &'a Path,
    chain: &'a Chain,
    named_at: Option<&'a Span>,
    selectors: &'a [Selector],
    /// Files and mappings, and the folder that those files are in if it is not the working one.
    values: (&'a [Node], Option<&'a Path>),
    assigned: Option<&'a Node>,
    from_parent: Option<FromParent<'a>>,
}

struct Walk<'a, 'visitor> {
    helmfile: &'a Helmfile,
    order: Order,
    visitor: &'a mut Visitor<'visitor>,
    /// From the command line.
    selectors: &'a [Selector],
    has_matched: bool,
    has_loaded: bool,
    undefined_environment: Option<Diagnostic>,
}

impl Helmfile {
    /// Hands each state to `visitor`. A file that lacks the environment is passed over.
    pub fn visit(&self, order: Order, visitor: &mut Visitor<'_>) -> Result<Matched, Diagnostic> {
        let options = self.options();
        let selectors = &Selector::parse_all(&options.selectors)?;
        let files: Vec<Node> = options.state_values_files.iter().map(Node::string).collect();
        let assigned = self.assigned()?;
        let call = Call {
            working_folder: &options.folder,
            chain: &Chain::default(),
            named_at: None,
            selectors,
            values: (&files, None),
            assigned: assigned.as_ref(),
            from_parent: None,
        };
        let mut walk = Walk {
            helmfile: self,
            order,
            visitor,
            selectors,
            has_matched: false,
            has_loaded: false,
            undefined_environment: None,
        };
        walk.files(&options.file, &call)
            .map_err(|error| self.secrets().mask().diagnostic(error))?;
        Ok(if walk.has_matched { Matched::Some } else { Matched::None(walk.why_no_match()) })
    }

    fn assigned(&self) -> Result<Option<Node>, Diagnostic> {
        let options = self.options();
        let strings = options.state_values_set_string.iter().map(|text| (text, Typing::Strings));
        let typed = options.state_values_set.iter().map(|text| (text, Typing::Guessed));
        let mut assigned = None;
        for (text, typing) in strings.chain(typed) {
            let values = assigned.get_or_insert_with(|| Mapping::default().into());
            caulk_layers::assign(values, text, typing)?;
        }
        Ok(assigned)
    }
}

impl Walk<'_, '_> {
    fn files(&mut self, written: &str, call: &Call<'_>) -> Result<(), Diagnostic> {
        let found = files::find(self.helmfile, written, call.working_folder);
        let mut paths = found.map_err(|error| error.at(call.named_at))?;
        if self.order == Order::Reverse {
            paths.reverse();
        }
        let is_alone = paths.len() == 1;
        paths.into_iter().try_for_each(|path| self.file(path, is_alone, call))
    }

    fn file(&mut self, path: PathBuf, is_alone: bool, call: &Call<'_>) -> Result<(), Diagnostic> {
        let layers = self.helmfile.layers();
        let chain = call.chain.to(&path, call.named_at, layers)?;
        let location = Location::of(path, is_alone, call.working_folder, layers);
        let mut loaded = match self.load(&location, &chain, call) {
            Ok(loaded) => loaded,
            Err(LoadError::Other(error)) => return Err(error),
            Err(LoadError::UndefinedEnvironment(cause)) => {
                self.undefined_environment.get_or_insert(cause);
                return Ok(());
            }
        };
        self.has_loaded = true;
        overrides::refuse_conflicts(&loaded.document, self.helmfile.options())?;
        call.from_parent.inspect(|it| it.fill(&mut loaded.document, layers));
        let children =
            loaded.document.get("helmfiles").map(Vec::<SubHelmfile>::read).transpose()?;
        let children = children.unwrap_or_default();
        // The state takes the document, which the children may still need.
        let kept = (!children.is_empty()).then(|| loaded.clone());
        let parent = Call {
            working_folder: &location.working_folder,
            chain: &chain,
            from_parent: kept.as_ref().map(|parent| FromParent { parent, keys: &[] }),
            ..*call
        };
        if self.order == Order::Forward {
            children.iter().try_for_each(|child| self.child(child, &location.folder, &parent))?;
        }
        let state = self.helmfile.state(loaded, location.clone(), call.selectors, self.order)?;
        call.from_parent.inspect(|it| it.warn_of_missing_repositories(&state.spec, layers));
        self.has_matched |= (self.visitor)(&state)?;
        if self.order == Order::Reverse {
            for child in children.iter().rev() {
                self.child(child, &location.folder, &parent)?;
            }
        }
        Ok(())
    }

    fn load(
        &self,
        location: &Location,
        chain: &Chain,
        call: &Call<'_>,
    ) -> Result<Loaded, LoadError> {
        let options = self.helmfile.options();
        let layers = self.helmfile.layers();
        let (entries, folder) = call.values;
        let blank = Environment::new(&options.environment, Policy::Helmfile);
        let values = (!entries.is_empty()).then(|| {
            layers.load_values(entries, folder.unwrap_or(&location.working_folder), &blank)
        });
        let source = match options.input.as_ref().filter(|_| location.file == files::INPUT) {
            Some(input) => input,
            None => &layers.read(&location.path)?,
        };
        let request = Request {
            dialect: &StateFile { has_absolute_paths: location.has_absolute_paths() },
            source,
            folder: &location.folder,
            chain,
            environment: &options.environment,
            namespace: &options.namespace,
            overrides: &Overrides { values: values.transpose()?, assigned: call.assigned.cloned() },
        };
        layers.load_over(request, call.from_parent.and_then(FromParent::environment))
    }

    fn child(
        &mut self,
        child: &SubHelmfile,
        folder: &Path,
        parent: &Call<'_>,
    ) -> Result<(), Diagnostic> {
        let written = child.written.get("selectors").filter(|list| !list.is_null());
        let own = Selector::parse_all(&child.selectors)
            .map_err(|error| error.at(written.and_then(Node::span)))?;
        let is_ruled_out = |given: &Selector| own.iter().all(|it| it.contradicts(given));
        if !own.is_empty() && !self.selectors.is_empty() && self.selectors.iter().all(is_ruled_out)
        {
            return Ok(());
        }
        let experimental = self.helmfile.options().variable("HELMFILE_EXPERIMENTAL");
        let must_ask = experimental.is_some_and(|features| {
            features == "true" || features.contains("explicit-selector-inheritance")
        });
        let inherits = child.selectors_inherited || (written.is_none() && !must_ask);
        let call = Call {
            named_at: child.written.get("path").and_then(Node::span),
            selectors: if inherits { parent.selectors } else { &own },
            values: (&child.values, Some(folder)),
            assigned: None,
            from_parent: parent.from_parent.map(|it| FromParent { keys: &child.inherits, ..it }),
            ..*parent
        };
        self.files(&child.path, &call)
    }

    fn why_no_match(self) -> Diagnostic {
        let crate::Options { selectors, environment, .. } = self.helmfile.options();
        let in_environment = format!("in the environment `{environment}`");
        match self.undefined_environment {
            Some(cause) if !self.has_loaded => cause,
            Some(cause) => Diagnostic::error(format!("no release matches {in_environment}"))
                .help(cause.message),
            None if selectors.is_empty() => {
                Diagnostic::error(format!("there is no release {in_environment}"))
            }
            None => {
                let selectors = selectors.join("` or `");
                Diagnostic::error(format!("no release matches `{selectors}` {in_environment}"))
                    .help("`list` shows each release's labels")
            }
        }
    }
}
