//! The functions that look at files.

use std::path::Path;
use std::sync::Arc;

use caulk_template::{Context, Function, Functions, List, Object, TemplateError, Text, Value};

use super::FunctionContext;
use crate::{Kind, join};

type Result<T> = std::result::Result<T, TemplateError>;

pub(super) fn register(functions: &mut Functions, place: &Arc<FunctionContext>) {
    for (name, kind) in [("isFile", Kind::File), ("isDir", Kind::Folder)] {
        let here = Arc::clone(place);
        functions.add(name, move |path: String| {
            here.outside.kind(&join(&here.folder, path)) == Some(kind)
        });
    }
    let here = Arc::clone(place);
    functions.add("readFile", move |context: &mut Context<'_>, path: String| -> Result<Vec<u8>> {
        here.allow_insecure()?;
        let limit = context.options().limits.template_bytes;
        let bytes = here.outside.read(&join(&here.folder, &path), limit);
        bytes.map_err(|error| format!("cannot read {path}: {error}").into())
    });
    let here = Arc::clone(place);
    functions.add("readDir", move |folder: String| -> Result<List> {
        let files = entries(&here, &folder)?.into_iter().filter(|entry| !entry.is_folder);
        let path = |entry: Entry| join(Path::new(&folder), entry.name).display().to_string();
        Ok(List::of_strings(files.map(path)))
    });
    let here = Arc::clone(place);
    functions.add("readDirEntries", move |folder: String| -> Result<Value> {
        Ok(Value::list(entries(&here, &folder)?.into_iter().map(Value::object)))
    });
}

fn entries(place: &FunctionContext, written: &str) -> Result<Vec<Entry>> {
    place.allow_insecure()?;
    let folder = join(&place.folder, written);
    let names = place.outside.list(&folder);
    let mut names = names.map_err(|error| format!("cannot list {written}: {error}"))?;
    names.sort();
    let entry = |name: String| {
        let is_folder = place.outside.kind(&folder.join(&name)) == Some(Kind::Folder);
        Entry { name, is_folder }
    };
    Ok(names.into_iter().map(entry).collect())
}

/// Go's `fs.DirEntry`.
struct Entry {
    name: String,
    is_folder: bool,
}

impl Object for Entry {
    fn type_name(&self) -> &'static str {
        "*os.unixDirent"
    }

    fn text(&self) -> Text {
        let (kind, end) = if self.is_folder { ("d", "/") } else { ("-", "") };
        format!("{kind} {}{end}", self.name).into()
    }

    fn method(&self, name: &str) -> Option<Function> {
        let answer: Value = match name {
            "Name" => self.name.as_str().into(),
            "IsDir" => self.is_folder.into(),
            _ => return None,
        };
        Some(Function::new(move |_entry: Value| answer.clone()))
    }
}
