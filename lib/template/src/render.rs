//! The way in: a template runs on a stack that is as deep as its limits allow.

use std::sync::Arc;
use std::{panic, thread};

use caulk_base::{Diagnostic, Limits, Source};

use crate::{Context, Options, TemplateError, Value};

const BASE_STACK: usize = 4 << 20;

/// Enough for one level in an unoptimised build. Only the pages that are touched cost memory.
const STACK_PER_LEVEL: usize = 32 << 10;

/// Renders a template whose output must be UTF-8.
///
/// As in Go, `set`, `unset` and `merge` change the maps of `data` for whoever else holds them.
pub fn render(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
) -> Result<String, TemplateError> {
    String::from_utf8(render_bytes(source, data, options)?).map_err(|_| {
        TemplateError::new(format!("{} renders to bytes that are not UTF-8 text", source.name()))
            .help("keep binary data in base64, and do not cut a string inside a character")
    })
}

/// Renders a template whose output may be any bytes.
pub fn render_bytes(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
) -> Result<Vec<u8>, TemplateError> {
    let Limits { template_depth, nesting, .. } = options.limits;
    let levels = template_depth.value.saturating_add(nesting.value);
    let stack = levels.saturating_mul(STACK_PER_LEVEL).min(usize::MAX / 2) + BASE_STACK;
    thread::scope(|scope| {
        let renderer = thread::Builder::new()
            .stack_size(stack)
            .spawn_scoped(scope, || Context::new(options).render(source, data))
            .map_err(|error| {
                Diagnostic::error(format!("no stack of {stack} bytes for a template: {error}"))
                    .help(format!("lower {} or {}", template_depth.setting, nesting.setting))
            })?;
        renderer.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
