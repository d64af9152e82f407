//! One of Go's structs, as a template sees it.

use caulk_template::{Object, Text, Value};

pub struct Record {
    type_name: &'static str,
    fields: Vec<(&'static str, Value)>,
}

impl Record {
    pub fn value(
        type_name: &'static str,
        fields: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Value {
        Value::object(Self { type_name, fields: fields.into_iter().collect() })
    }
}

impl Object for Record {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn text(&self) -> Text {
        let pointer = if self.type_name.starts_with('*') { "&" } else { "" };
        let fields = self.fields.iter().map(|(_, value)| value.to_text().to_string());
        format!("{pointer}{{{}}}", fields.collect::<Vec<_>>().join(" ")).into()
    }

    fn members(&self) -> &[(&'static str, Value)] {
        &self.fields
    }
}
