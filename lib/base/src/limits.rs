//! Bounds on input, each with the setting that raises it.

use crate::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub value: usize,
    /// What is counted, worded to follow a number.
    pub unit: &'static str,
    /// The environment variable that changes it.
    pub setting: &'static str,
}

impl Limit {
    #[inline]
    pub fn check(self, count: usize) -> Result<(), Diagnostic> {
        if count > self.value { Err(self.exceeded()) } else { Ok(()) }
    }

    #[cold]
    pub fn exceeded(self) -> Diagnostic {
        Diagnostic::error(format!("over the limit of {} {}", self.value, self.unit))
            .help(format!("set {} to raise the limit", self.setting))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub file_bytes: Limit,
    pub nesting: Limit,
    pub nodes: Limit,
    pub includes: Limit,
    pub repeated_includes: Limit,
    pub repeated_bytes: Limit,
    pub hosts: Limit,
    pub template_depth: Limit,
    pub template_bytes: Limit,
    pub template_steps: Limit,
    pub template_calls: Limit,
}

impl Default for Limits {
    fn default() -> Self {
        let limit = |value, unit, setting| Limit { value, unit, setting };
        Self {
            file_bytes: limit(64 << 20, "bytes in a text file", "CAULK_MAX_FILE_BYTES"),
            nesting: limit(256, "levels of nesting", "CAULK_MAX_NESTING"),
            nodes: limit(5_000_000, "nodes after expansion", "CAULK_MAX_NODES"),
            includes: limit(100, "levels of includes", "CAULK_MAX_INCLUDES"),
            repeated_includes: limit(
                10_000,
                "repeated includes in all",
                "CAULK_MAX_REPEATED_INCLUDES",
            ),
            repeated_bytes: limit(
                16 << 20,
                "bytes in repeated includes",
                "CAULK_MAX_REPEATED_BYTES",
            ),
            hosts: limit(5_000, "hosts", "CAULK_MAX_HOSTS"),
            template_depth: limit(2_000, "levels in a template", "CAULK_MAX_TEMPLATE_DEPTH"),
            template_bytes: limit(64 << 20, "bytes of rendered text", "CAULK_MAX_TEMPLATE_BYTES"),
            template_steps: limit(20_000_000, "steps in a template", "CAULK_MAX_TEMPLATE_STEPS"),
            template_calls: limit(500_000, "calls of templates", "CAULK_MAX_TEMPLATE_CALLS"),
        }
    }
}

impl Limits {
    /// The defaults, changed by whichever settings `lookup` knows.
    pub fn from_settings(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, Diagnostic> {
        let mut limits = Self::default();
        let Self {
            file_bytes,
            nesting,
            nodes,
            includes,
            repeated_includes,
            repeated_bytes,
            hosts,
            template_depth,
            template_bytes,
            template_steps,
            template_calls,
        } = &mut limits;
        for limit in [
            file_bytes,
            nesting,
            nodes,
            includes,
            repeated_includes,
            repeated_bytes,
            hosts,
            template_depth,
            template_bytes,
            template_steps,
            template_calls,
        ] {
            let Some(text) = lookup(limit.setting).filter(|text| !text.is_empty()) else {
                continue;
            };
            limit.value = text.parse().map_err(|_| {
                Diagnostic::error(format!(
                    "{} is `{text}`, which is not a whole number",
                    limit.setting
                ))
                .help(format!("give the greatest number of {}", limit.unit))
            })?;
        }
        Ok(limits)
    }
}
