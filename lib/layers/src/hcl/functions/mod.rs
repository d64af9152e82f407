//! The functions that helmfile offers to HCL. Each module returns `None` for a call that it does
//! not handle.

mod collections;
mod csv;
mod dates;
mod formats;
mod networks;
mod numbers;
mod strings;

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;

use super::Result;

pub(super) fn call(name: &str, arguments: &[Value], limits: &Limits) -> Result<Value> {
    let modules = [
        collections::call,
        dates::call,
        formats::call,
        networks::call,
        numbers::call,
        strings::call,
    ];
    for module in modules {
        if let Some(value) = module(name, arguments, limits)? {
            return Ok(value);
        }
    }
    Err(Diagnostic::error(format!("no function of this name takes {} arguments", arguments.len())))
}
