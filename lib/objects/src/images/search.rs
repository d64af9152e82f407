//! Goes through every value of a text, and through the texts that those values hold.

use std::ops::Range;

use super::names::{self, Hint};
use super::outline::{self, Id, LONGEST_NAME, Outline, Scalar};
use super::scope::Scope;
use super::words::{is_flag, words};
use super::{Certainty, Form, pieces};

/// How deep texts may lie within each other. Each level reads its part of the text once more.
const DEEPEST: usize = 4;
const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

pub(super) struct Hit {
    pub(super) span: Range<usize>,
    pub(super) certainty: Certainty,
    /// A placeholder has no name.
    pub(super) name: Option<String>,
    pub(super) form: Form,
}

impl Hit {
    /// The same hit in the text around, if it stands there with no escape in it.
    fn moved(mut self, to: impl Fn(Range<usize>) -> Option<Range<usize>>) -> Option<Self> {
        if let Form::Pieces { registry: Some(registry) } = &mut self.form {
            *registry = to(registry.clone())?;
        }
        Some(Self { span: to(self.span)?, ..self })
    }
}

pub(super) fn hits(text: &str) -> Vec<Hit> {
    within(text, Scope::default(), 0)
}

fn within(text: &str, outer: Scope, depth: usize) -> Vec<Hit> {
    let outline = Outline::read(text);
    let mut scopes = Vec::<Scope>::with_capacity(outline.entries.len());
    let mut hits = Vec::new();
    for (id, entry) in outline.entries.iter().enumerate() {
        let scope = entry.parent.map_or(outer, |parent| scopes[parent]).enter(&outline, id);
        scopes.push(scope);
        if let Some(scalar) = entry.value.as_ref().filter(|_| scope.is_searched()) {
            hits.extend(Value::new(&outline, id, scalar, scope).hits(depth));
        }
    }
    hits
}

struct Value<'a> {
    outline: &'a Outline<'a>,
    id: Id,
    scalar: &'a Scalar,
    text: &'a str,
    scope: Scope,
    hint: Hint,
}

impl<'a> Value<'a> {
    fn new(outline: &'a Outline<'a>, id: Id, scalar: &'a Scalar, scope: Scope) -> Self {
        let text = &outline.text[scalar.span.clone()];
        Self { outline, id, scalar, text, scope, hint: hint(outline, id, scope) }
    }

    fn hits(&self, depth: usize) -> Vec<Hit> {
        let span = self.scalar.span.clone();
        if self.hint != Hint::Container
            && let Some(pieces) = pieces::assemble(self.outline, self.id, self.scope)
        {
            let form = Form::Pieces { registry: pieces.registry };
            return vec![Hit {
                span,
                certainty: Certainty::Doubtful,
                name: Some(pieces.name),
                form,
            }];
        }
        if let Some(hit) = self.judge(span.clone(), self.hint, false) {
            return vec![hit];
        }
        let has_escapes = self.scalar.is_double_quoted && self.text.contains('\\');
        let is_json = self.text.starts_with(['{', '[']) && !self.text.starts_with("{{");
        if has_escapes || is_json || self.text.contains('\n') {
            return if depth < DEEPEST { self.embedded(has_escapes, depth) } else { Vec::new() };
        }
        if self.hint >= Hint::Exact {
            let is_empty = matches!(self.text, "" | "null" | "~" | "true" | "false");
            let hit = Hit { span, certainty: Certainty::Doubtful, name: None, form: Form::Whole };
            return Vec::from_iter((!is_empty && !self.scope.is_embedded).then_some(hit));
        }
        self.words()
    }

    fn embedded(&self, has_escapes: bool, depth: usize) -> Vec<Hit> {
        let unescaped = has_escapes.then(|| outline::unescape(self.text));
        let inner = unescaped.as_ref().map_or(self.text, |(text, _)| text);
        let to_outer = |span: Range<usize>| {
            let place = unescaped.as_ref().map_or(span.start, |(_, places)| places[span.start]);
            let start = self.scalar.span.start + place;
            self.text[place..].starts_with(&inner[span.clone()]).then(|| start..start + span.len())
        };
        let mut scope = self.scope.embed(self.outline.entries[self.id].key, self.hint);
        scope.is_secret |= self.hint == Hint::Secret;
        within(inner, scope, depth + 1).into_iter().filter_map(|it| it.moved(to_outer)).collect()
    }

    fn words(&self) -> Vec<Hit> {
        if !self.text.contains([':', '/']) {
            return Vec::new();
        }
        let is_sentence = self.text.contains(char::is_whitespace);
        let start = self.scalar.span.start;
        let hits = words(self.text).into_iter().filter_map(|word| {
            let own = word.key.filter(|key| key.len() <= LONGEST_NAME).map(Hint::of);
            let hint = match own {
                Some(Hint::None) | None => self.hint.min(Hint::Related),
                Some(own) => own.min(Hint::Named),
            };
            // In `helper = a/b:1`, the name is a whole value and no word of a sentence.
            let is_in_sentence = is_sentence && !(hint == Hint::None && own.is_some());
            self.judge(start + word.span.start..start + word.span.end, hint, is_in_sentence)
        });
        hits.collect()
    }

    fn judge(&self, span: Range<usize>, hint: Hint, is_in_sentence: bool) -> Option<Hit> {
        let word = Some(&self.outline.text[span.clone()]).filter(|it| it.len() <= LONGEST_NAME)?;
        let may_be_code = is_in_sentence || self.scope.may_be_code;
        let is_credible = match hint {
            Hint::Container => true,
            Hint::None if self.scope.is_secret => false,
            Hint::None if is_in_sentence => names::has_registry(word),
            // In a program, `image: name` sets a field to a variable.
            _ => !may_be_code || word.contains([':', '/']),
        };
        let mut certainty = names::judge(word, hint).filter(|_| is_credible)?;
        let is_sure_container = hint == Hint::Container && word.contains([':', '/']);
        if self.scope.is_optional || may_be_code && !is_sure_container {
            certainty = Certainty::Doubtful;
        }
        Some(Hit { span, certainty, name: Some(word.to_owned()), form: Form::Whole })
    }
}

/// What the place of an entry says about its value.
fn hint(outline: &Outline<'_>, id: Id, scope: Scope) -> Hint {
    let entry = &outline.entries[id];
    let key = match entry.key {
        "image" if CONTAINER_LISTS.contains(&outline.key_above(id, 2)) => return Hint::Container,
        "reference" if outline.key_above(id, 1) == "image" => return Hint::Container,
        // An env variable or a parameter has its name beside its value.
        "value" | "default" => outline.sibling(id, "name").and_then(|it| outline.short_value(it)),
        "" => id
            .checked_sub(1)
            .filter(|before| outline.entries[*before].parent == entry.parent)
            .and_then(|before| outline.short_value(before))
            .filter(|before| is_flag(before)),
        key => Some(key),
    };
    match key.map_or(Hint::None, Hint::of) {
        Hint::None if scope.is_among_images => Hint::Related,
        Hint::Exact if entry.key != "image" => Hint::Named,
        hint => hint,
    }
}
