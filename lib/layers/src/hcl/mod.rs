//! State values in HCL: `values` blocks, which all the files share as `hv`, and each file's `locals`.

mod convert;
mod eval;
mod expressions;
mod functions;
mod operators;
mod reader;
mod strings;
mod tree;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, Span, did_you_mean};
use caulk_template::{Map, Value};
use caulk_yaml::Node;

use self::reader::Reader;
use self::tree::Expression;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The `locals` of the file at this position, or else the shared `values`.
type Block = Option<usize>;

/// By block and name, each definition with the position of its file.
type Definitions = BTreeMap<(Block, String), Vec<(usize, Expression)>>;

struct Evaluator<'a> {
    definitions: &'a Definitions,
    limits: &'a Limits,
    /// The values evaluated so far. `None` marks one that is being evaluated, which reveals a
    /// cycle.
    known: HashMap<(Block, String), Option<Value>>,
    depth: usize,
    steps: usize,
}

/// The values of all the files. A name that several give is merged, and the later wins.
pub(crate) fn values(files: &[Arc<Source>], limits: &Limits) -> Result<Node> {
    let mut definitions = Definitions::new();
    for (position, file) in files.iter().enumerate() {
        read(&mut Reader::new(file, limits.nesting), position, &mut definitions)?;
    }
    let mut evaluator =
        Evaluator { definitions: &definitions, limits, known: HashMap::new(), depth: 0, steps: 0 };
    let mut values = Vec::new();
    for ((block, name), given) in &definitions {
        let Some((_, Expression { span, .. })) = given.last() else { continue };
        let value = evaluator.named(*block, name, span)?;
        if block.is_none() {
            values.push((name, convert::to_node(&value, span)));
        }
    }
    Ok(Node::mapping(values))
}

fn read(reader: &mut Reader<'_>, file: usize, definitions: &mut Definitions) -> Result<()> {
    while !reader.is_at_end() {
        let block = match () {
            () if reader.eat_word("values") => None,
            () if reader.eat_word("locals") => Some(file),
            () => return Err(reader.unexpected("a `values` or a `locals` block")),
        };
        reader.expect("{")?;
        while !reader.eat("}") {
            let name = reader.name()?;
            reader.expect("=")?;
            let expression = reader.on_one_line(Reader::expression)?;
            let given = definitions.entry((block, name.text().to_owned())).or_default();
            given.push((file, expression));
        }
    }
    Ok(())
}

impl Evaluator<'_> {
    fn named(&mut self, block: Block, name: &str, place: &Span) -> Result<Value> {
        let key = (block, name.to_owned());
        let fault = |what: &str| Diagnostic::error(format!("`{name}` {what}")).at(place);
        match self.known.get(&key) {
            Some(Some(value)) => return Ok(value.clone()),
            Some(None) => return Err(fault("depends on itself")),
            None => {}
        }
        let Some(given) = self.definitions.get(&key) else {
            return Err(fault("is not defined").help(did_you_mean(name, self.names(block))));
        };
        self.known.insert(key.clone(), None);
        let value = given.iter().try_fold(Value::Nil, |earlier, (file, expression)| {
            let later = self.value(expression, &eval::Scope::of(*file))?;
            Ok(merged(earlier, later))
        });
        match &value {
            Ok(value) => self.known.insert(key, Some(value.clone())),
            Err(_) => self.known.remove(&key),
        };
        value
    }

    fn names(&self, block: Block) -> impl Iterator<Item = &str> {
        let keys = self.definitions.keys().filter(move |(other, _)| *other == block);
        keys.map(|(_, name)| name.as_str())
    }

    /// Counts a value's size against the limits, so that no expression can use unbounded memory.
    fn count_size(&mut self, value: &Value, level: usize) -> Result<()> {
        const BYTES_PER_STEP: usize = 16;
        self.steps += 1;
        self.limits.nesting.check(level)?;
        match value {
            Value::Text(text) => self.steps += text.len() / BYTES_PER_STEP,
            Value::List(list) => {
                list.iter().try_for_each(|item| self.count_size(item, level + 1))?
            }
            Value::Map(map) => {
                map.entries().iter().try_for_each(|(_, item)| self.count_size(item, level + 1))?;
            }
            _ => {}
        }
        self.limits.template_steps.check(self.steps)
    }
}

/// Objects merge, and a null keeps what was there.
fn merged(earlier: Value, later: Value) -> Value {
    match (earlier, later) {
        (earlier, Value::Nil) => earlier,
        (Value::Map(earlier), Value::Map(later)) => {
            let both: Map = earlier.entries().into_iter().collect();
            for (key, value) in later.entries() {
                both.insert(key.clone(), merged(both.get(&*key).unwrap_or_default(), value));
            }
            both.into()
        }
        (_, later) => later,
    }
}
