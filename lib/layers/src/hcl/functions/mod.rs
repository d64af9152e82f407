//! The functions that helmfile offers to HCL. Each module returns `None` for a call that it does
//! not handle.

mod collections;
mod formats;
mod numbers;
mod strings;

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;

use super::Result;

const LACKING: [&str; 4] = ["csvdecode", "formatdate", "timeadd", "yamlencode"];

pub(super) fn call(name: &str, arguments: &[Value], limits: &Limits) -> Result<Value> {
    for module in [collections::call, formats::call, numbers::call, strings::call] {
        if let Some(value) = module(name, arguments, limits)? {
            return Ok(value);
        }
    }
    Err(Diagnostic::error(if LACKING.contains(&name) || name.starts_with("cidr") {
        "caulk does not have this function".to_owned()
    } else {
        format!("no function of this name takes {} arguments", arguments.len())
    }))
}
