//! Runs a parsed template.

mod expressions;
mod fields;
mod statements;

use caulk_base::Piece;

use crate::error::Result;
use crate::scope::Scope;
use crate::syntax::Body;
use crate::{Context, Value};

/// A value, or none at all. Go tells the two apart from nil: a field of nothing is nothing,
/// and a field of nil is an error.
type Maybe = Option<Value>;

/// The state of one template while it runs.
struct Frame<'a, 'options> {
    context: &'a mut Context<'options>,
    variables: Scope<'a, Maybe>,
    output: &'a mut Output,
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) bytes: Vec<u8>,
    /// Where each stretch came from, if that is wanted.
    pub(crate) pieces: Option<Vec<Piece>>,
}

pub(crate) fn fill(
    mut output: Output,
    context: &mut Context<'_>,
    body: &Body,
    data: &Value,
) -> Result<Output> {
    run(context, body, Some(data.clone()).filter(|data| !data.is_nil()), &mut output)?;
    Ok(output)
}

fn run(context: &mut Context<'_>, body: &Body, dot: Maybe, output: &mut Output) -> Result<()> {
    let mut frame = Frame { context, variables: Scope::new(dot.clone()), output };
    frame.body(body, &dot).map(drop)
}

impl Frame<'_, '_> {
    /// Runs `inner` one level further down.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.context.descend()?;
        let result = inner(self);
        self.context.ascend();
        result
    }
}
