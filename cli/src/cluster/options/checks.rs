//! The checks of hosts that are not to stop a run.

use caulk_engine::kubernetes::Check;
use clap::Args;

#[derive(Args)]
pub(crate) struct IgnoredChecks {
    /// Only warn where these checks of hosts fail, such as swap,clock, or all
    #[arg(long, env = "CAULK_IGNORE_CHECKS", value_name = "NAMES", value_parser = list)]
    ignore_check: Vec<List>,
}

#[derive(Clone)]
struct List(Vec<Check>);

fn list(text: &str) -> Result<List, String> {
    let mut checks = Vec::new();
    for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        match name {
            "all" => checks.extend(Check::all()),
            name => checks.push(name.parse()?),
        }
    }
    Ok(List(checks))
}

impl IgnoredChecks {
    pub(crate) fn checks(self) -> Vec<Check> {
        self.ignore_check.into_iter().flat_map(|list| list.0).collect()
    }
}
