//! Constraints such as `>=1.2, <2 || ^3.1`.

use super::version::Version;
use crate::TemplateError;
use crate::error::Result;

/// Longer operators come first, so that `>=` is not read as `>`.
const OPERATORS: [&str; 12] = ["!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^", ""];

pub(super) fn allows(constraints: &str, version: &Version) -> Result<bool> {
    let alternatives: Option<Vec<_>> = constraints.split("||").map(comparisons).collect();
    let alternatives = alternatives.ok_or_else(|| {
        TemplateError::new(format!("`{constraints}` is not a constraint on versions"))
            .help("write one like `>=1.2.0, <2`")
    })?;
    Ok(alternatives.iter().any(|all| {
        // A prerelease is considered only where a constraint names one.
        let names_prerelease = all.iter().any(|one| !one.bound.prerelease.is_empty());
        (names_prerelease || version.prerelease.is_empty())
            && all.iter().all(|one| one.allows(version))
    }))
}

struct Comparison {
    operator: &'static str,
    /// With zeros for the numbers that are left open.
    bound: Version,
    /// How many numbers are given before the first that is missing or a wildcard.
    given: usize,
}

/// The comparisons that must all hold, set apart by spaces or commas.
fn comparisons(text: &str) -> Option<Vec<Comparison>> {
    let mut all = Vec::new();
    let mut rest = text.trim_start();
    loop {
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator))?;
        rest = &rest[operator.len()..];
        let lower = word(&mut rest);
        if let Some(after) = rest.strip_prefix("- ").filter(|_| operator.is_empty()) {
            rest = after;
            all.extend([Comparison::new(">=", lower)?, Comparison::new("<=", word(&mut rest))?]);
        } else {
            all.push(Comparison::new(operator, lower)?);
        }
        if rest.is_empty() {
            return Some(all);
        }
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start();
    let end = text.find(|c: char| c.is_whitespace() || c == ',').unwrap_or(text.len());
    *rest = text[end..].trim_start();
    &text[..end]
}

impl Comparison {
    fn new(operator: &'static str, text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (core, labels) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let mut parts: Vec<&str> = core.split('.').collect();
        let is_wild = |part: &&str| matches!(*part, "x" | "X" | "*");
        if parts.len() > 3 || !parts.iter().all(|part| is_wild(part) || part.parse::<u64>().is_ok())
        {
            return None;
        }
        let given = parts.iter().position(is_wild).unwrap_or(parts.len());
        parts.truncate(given);
        parts.resize(3, "0");
        Some(Self { operator, bound: Version::read(&(parts.join(".") + labels))?, given })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.compare(&self.bound);
        let ours = self.bound.numbers;
        let theirs = version.numbers;
        let leading = |count: usize| theirs[..count].cmp(&ours[..count]);
        let is_open = self.given < 3;
        match self.operator {
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            ">" if matches!(self.given, 1 | 2) => leading(self.given).is_gt(),
            ">" => order.is_gt(),
            "<=" | "=<" if is_open => leading(if self.given == 1 { 1 } else { 2 }).is_le(),
            "<=" | "=<" => order.is_le(),
            "!=" if self.given == 1 => leading(1).is_ne(),
            "!=" if self.given == 2 => {
                leading(2).is_ne() || version.prerelease != self.bound.prerelease
            }
            "!=" => order.is_ne(),
            "^" if ours[0] > 0 || self.given == 1 => order.is_ge() && leading(1).is_eq(),
            "^" if ours[1] > 0 || self.given == 2 => order.is_ge() && leading(2).is_eq(),
            "^" => order.is_ge() && leading(3).is_eq(),
            "" | "=" if !is_open => order.is_eq(),
            // `~`, and an equality with a wildcard.
            _ if ours == [0; 3] && matches!(self.given, 0 | 3) => order.is_ge(),
            _ => order.is_ge() && leading(self.given.min(2)).is_eq(),
        }
    }
}
