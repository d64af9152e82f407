//! The entry points of rendering. A template runs on a stack that is as deep as its limits allow.

use std::cell::Cell;
use std::sync::Arc;
use std::{panic, thread};

use caulk_base::{Diagnostic, Limits, Source};

use crate::eval::Output;
use crate::{Context, Options, TemplateError, Value};

const BASE_STACK: usize = 4 << 20;

/// Enough for one level in an unoptimised build. Only the pages that are touched cost memory.
const STACK_PER_LEVEL: usize = 32 << 10;

thread_local! {
    /// The size of this thread's stack, if it was made for templates.
    static STACK: Cell<usize> = const { Cell::new(0) };
}

/// Renders a template whose output must be UTF-8.
///
/// As in Go, `set`, `unset` and `merge` change the maps of `data` for whoever else holds them.
pub fn render(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
) -> Result<String, TemplateError> {
    into_text(render_bytes(source, data, options)?, source)
}

/// Like [`render`], but each place in the result leads back to the place that wrote it.
pub fn render_source(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
) -> Result<Arc<Source>, TemplateError> {
    let traced = Output { pieces: Some(Vec::new()), ..Output::default() };
    let Output { bytes, pieces } = run(source, data, options, traced)?;
    Ok(Source::derived(source.name(), into_text(bytes, source)?, pieces.unwrap_or_default()))
}

/// Renders a template whose output may be any bytes.
pub fn render_bytes(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
) -> Result<Vec<u8>, TemplateError> {
    Ok(run(source, data, options, Output::default())?.bytes)
}

/// Runs `work` on a stack that is deep enough for templates. Otherwise each rendering starts a
/// thread of its own.
pub fn on_deep_stack<T: Send>(
    limits: &Limits,
    work: impl FnOnce() -> T + Send,
) -> Result<T, Diagnostic> {
    let Limits { template_depth, nesting, .. } = *limits;
    let levels = template_depth.value.saturating_add(nesting.value);
    let stack = levels.saturating_mul(STACK_PER_LEVEL).min(usize::MAX / 2) + BASE_STACK;
    if STACK.get() >= stack {
        return Ok(work());
    }
    thread::scope(|scope| {
        let renderer = thread::Builder::new()
            .stack_size(stack)
            .spawn_scoped(scope, || {
                STACK.set(stack);
                work()
            })
            .map_err(|error| {
                Diagnostic::error(format!("no stack of {stack} bytes for a template: {error}"))
                    .help(format!("lower {} or {}", template_depth.setting, nesting.setting))
            })?;
        Ok(renderer.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

fn run(
    source: &Arc<Source>,
    data: &Value,
    options: &Options,
    output: Output,
) -> Result<Output, TemplateError> {
    on_deep_stack(&options.limits, || Context::new(options).start(source, data, output))?
}

fn into_text(bytes: Vec<u8>, source: &Source) -> Result<String, TemplateError> {
    String::from_utf8(bytes).map_err(|_| {
        TemplateError::new(format!("{} renders to bytes that are not UTF-8 text", source.name()))
            .help("keep binary data in base64, and do not cut a string inside a character")
    })
}
