//! A parsed expression.

use caulk_base::Span;
use caulk_template::Value;

pub(super) struct Expression {
    pub(super) form: Box<Form>,
    pub(super) span: Span,
}

pub(super) enum Form {
    Constant(Value),
    Variable(Span),
    /// A string, as the pieces to join.
    Text(Vec<Expression>),
    /// `%{ for }`: a list of strings, to join.
    Joined(Expression),
    List(Vec<Expression>),
    Object(Vec<(Expression, Expression)>),
    Path(Expression, Vec<Step>),
    /// With `spreads`, the last argument is a list of them.
    Call {
        name: Span,
        arguments: Vec<Expression>,
        spreads: bool,
    },
    Unary(&'static str, Expression),
    Binary(Expression, &'static str, Expression),
    Choice {
        test: Expression,
        yes: Expression,
        no: Expression,
    },
    For(Loop),
}

pub(super) enum Step {
    /// `.name`, `.0` or `[expression]`.
    Item(Expression),
    /// `[*]` or `.*`: the steps after it are taken from each item.
    Each,
}

pub(super) struct Head {
    pub(super) key: Option<Span>,
    pub(super) item: Span,
    pub(super) over: Expression,
}

pub(super) struct Loop {
    pub(super) head: Head,
    /// If there is a key, the loop makes an object and not a list.
    pub(super) key: Option<Expression>,
    pub(super) value: Expression,
    /// Whether the values of each key are gathered in a list.
    pub(super) groups: bool,
    pub(super) test: Option<Expression>,
}
