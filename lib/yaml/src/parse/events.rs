//! Hands the parser's events to a builder.

use std::ops::Range;

use granit_parser::{Event, ScalarKind, ScalarStyle, StructureStyle, Tag};

use super::builder::{Builder, Properties};
use super::collection::Kind;
use super::tag;
use crate::{Style, YamlError};

pub(super) fn take(
    builder: &mut Builder<'_>,
    event: Event<'_>,
    at: Range<usize>,
) -> Result<(), YamlError> {
    match event {
        Event::Scalar { value, style, anchor_id, tag, .. } => {
            let text = if style.is_omitted() { "" } else { &value };
            let properties = properties(anchor_id, tag.as_deref());
            builder.scalar(text, scalar_style(style, text, &properties), properties, at)
        }
        Event::SequenceStart { style, anchor_id, tag, .. } => {
            let properties = properties(anchor_id, tag.as_deref());
            builder.begin(Kind::Sequence, collection_style(style), properties, at)
        }
        Event::MappingStart { style, anchor_id, tag, .. } => {
            let properties = properties(anchor_id, tag.as_deref());
            builder.begin(Kind::Mapping, collection_style(style), properties, at)
        }
        Event::SequenceEnd { .. } | Event::MappingEnd { .. } => builder.end(at.end),
        Event::Alias { anchor_id, .. } => builder.alias(anchor_id, at),
        _ => Ok(()),
    }
}

fn properties(anchor: usize, tag: Option<&Tag>) -> Properties {
    Properties { anchor, tag: tag.map(tag::spelling) }
}

fn scalar_style(style: ScalarStyle, text: &str, Properties { anchor, tag }: &Properties) -> Style {
    match style.kind() {
        ScalarKind::SingleQuoted => Style::SingleQuoted,
        ScalarKind::DoubleQuoted => Style::DoubleQuoted,
        ScalarKind::Literal => Style::Literal,
        ScalarKind::Folded => Style::Folded,
        _ if !text.is_empty() => Style::Plain,
        _ if tag.as_ref().is_some_and(|tag| **tag == "!!str") => Style::DoubleQuoted,
        _ if *anchor != 0 && tag.is_none() => Style::BareAnchor,
        _ => Style::Omitted,
    }
}

fn collection_style(style: StructureStyle) -> Style {
    if matches!(style, StructureStyle::Flow) { Style::Flow } else { Style::Block }
}
