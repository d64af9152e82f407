//! `csvdecode`, which reads RFC 4180 as strictly as Go does.

use std::collections::HashSet;

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;

use crate::hcl::Result;

/// One object for each row, with the first row's fields for its keys.
pub(super) fn decode(text: &str, limits: &Limits) -> Result<Value> {
    let text = text.replace("\r\n", "\n");
    let mut rest = text.as_str();
    let header = row(&mut rest)?.ok_or_else(|| Diagnostic::error("there is no header line"))?;
    let mut seen = HashSet::new();
    if let Some(name) = header.iter().find(|name| !seen.insert(*name)) {
        return Err(Diagnostic::error(format!("two columns are named `{name}`")));
    }
    let header_bytes: usize = header.iter().map(String::len).sum();
    let mut rows = Vec::new();
    while let Some(fields) = row(&mut rest)? {
        if fields.len() != header.len() {
            return Err(Diagnostic::error(format!(
                "row {} has {} fields, and the header has {}",
                rows.len() + 1,
                fields.len(),
                header.len()
            )));
        }
        limits.template_bytes.check(header_bytes.saturating_mul(rows.len()))?;
        rows.push(Value::map(header.iter().cloned().zip(fields.into_iter().map(Value::from))));
    }
    Ok(Value::list(rows))
}

/// Takes the next row off `rest`. Empty lines do not count.
fn row(rest: &mut &str) -> Result<Option<Vec<String>>> {
    *rest = rest.trim_start_matches('\n');
    if rest.is_empty() {
        return Ok(None);
    }
    let mut fields = vec![field(rest)?];
    while let Some(after) = rest.strip_prefix(',') {
        *rest = after;
        fields.push(field(rest)?);
    }
    if rest.is_empty() || rest.starts_with('\n') {
        return Ok(Some(fields));
    }
    Err(Diagnostic::error("a quote stands within a field")
        .help("put the whole field in quotes, and double each quote in it"))
}

fn field(rest: &mut &str) -> Result<String> {
    if !rest.starts_with('"') {
        let (field, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
        *rest = after;
        return Ok(field.to_owned());
    }
    // A doubled quote ends one piece and starts the next.
    let mut pieces = Vec::new();
    while let Some(opened) = rest.strip_prefix('"') {
        let (piece, after) =
            opened.split_once('"').ok_or_else(|| Diagnostic::error("a quote is not closed"))?;
        pieces.push(piece);
        *rest = after;
    }
    Ok(pieces.join("\""))
}
