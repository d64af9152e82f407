//! Go templates, with Sprig's functions.

use std::sync::Arc;

use caulk_base::{Source, Span};
use caulk_template::{Functions, Options, Value, on_deep_stack, render_bytes, render_source};

use crate::low_limits;

const DATA: &str =
    r#"{"name": "web", "port": 80, "none": null, "ips": ["a", "b"], "m": {"k": {}}}"#;

pub fn check(input: &[u8]) -> bool {
    let Ok(source) = Source::decode("input", input) else { return false };
    let mut functions = Functions::default();
    // The only standard function that reaches the network.
    functions.add("getHostByName", |_: String| "192.0.2.1".to_owned());
    let options = Options {
        env: vec![("HOME".to_owned(), "/home/ops".to_owned())],
        seed: Some([1; 32]),
        now: Some(Default::default()),
        limits: low_limits(),
        functions,
        ..Options::default()
    };
    on_deep_stack(&options.limits, || check_rendering(&source, &options)).expect("a thread")
}

fn check_rendering(source: &Arc<Source>, options: &Options) -> bool {
    // A template can change its data.
    let data = || Value::from_json(DATA).expect("JSON");
    let bytes = match render_bytes(source, &data(), options) {
        Ok(bytes) => bytes,
        Err(error) => {
            assert!(error.span().is_some(), "a failure has no place: {error}");
            return false;
        }
    };
    assert!(bytes.len() <= options.limits.template_bytes.value);
    if !source.text().contains("{{") {
        assert_eq!(bytes, source.text().as_bytes());
    }
    let again = render_source(source, &data(), options).ok();
    assert_eq!(again.as_deref().map(Source::text), str::from_utf8(&bytes).ok());
    if let Some(rendered) = again {
        for offset in (0..bytes.len()).step_by(bytes.len() / 16 + 1) {
            let origin = Span::new(&rendered, offset..offset).origin();
            assert!(Arc::ptr_eq(origin.source(), source), "byte {offset} comes from nowhere");
        }
    }
    true
}
