//! A parsed template. Names and text are spans of the source.

use caulk_base::Span;

use crate::{Function, Value};

pub(crate) type Body = Vec<Statement>;

pub(crate) enum Statement {
    Text(Span),
    /// Prints its value, unless it sets a variable.
    Action(Pipeline),
    /// `if` or `with`, and each `else if` or `else with` after it.
    Choice {
        branches: Vec<Branch>,
        sets_dot: bool,
        otherwise: Body,
    },
    Range {
        each: Branch,
        otherwise: Body,
    },
    Template {
        name: String,
        data: Option<Pipeline>,
        span: Span,
    },
    Break,
    Continue,
}

pub(crate) struct Branch {
    pub(crate) head: Pipeline,
    pub(crate) body: Body,
}

pub(crate) struct Pipeline {
    pub(crate) variables: Vec<Span>,
    /// Whether the variables are set with `=` rather than declared with `:=`.
    pub(crate) assigns: bool,
    pub(crate) commands: Vec<Command>,
    pub(crate) span: Span,
}

pub(crate) struct Command {
    pub(crate) head: Operand,
    pub(crate) arguments: Vec<Operand>,
}

/// A term and the fields taken from it, as in `$item.spec.name`.
pub(crate) struct Operand {
    pub(crate) term: Term,
    /// Each without its dot.
    pub(crate) fields: Vec<Span>,
    pub(crate) span: Span,
}

pub(crate) enum Term {
    Dot,
    Nil,
    Constant(Value),
    Variable(Span),
    Function(Function, Span),
    /// `and` or `or`: it stops at the first argument whose truth is `stops_at`.
    Logic {
        stops_at: bool,
    },
    Group(Box<Pipeline>),
}
