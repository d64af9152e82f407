//! From the text of a template to its tree.

mod blocks;
mod expressions;
mod lexer;
mod literal;
mod parser;
mod tree;

pub(crate) use self::blocks::parse;
pub(crate) use self::tree::{Body, Branch, Command, Operand, Pipeline, Statement, Term};
