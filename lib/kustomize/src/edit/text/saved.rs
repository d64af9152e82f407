//! Writes changed text in the encoding and with the line ends of the original file.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `text`, which has LF line ends, in the encoding and with the line ends of `original`.
pub(super) fn like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let text = with_line_ends(&encoding.decode_without_bom_handling(&original[mark..]).0, text);
    let mut bytes = original[..mark].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}

/// Where a file has both kinds, each old line keeps its own, and new ones get the commoner.
fn with_line_ends(original: &str, text: &str) -> String {
    let crlf = original.matches("\r\n").count();
    let all = original.matches('\n').count();
    let usual = |text: &str| text.replace('\n', if crlf * 2 > all { "\r\n" } else { "\n" });
    if crlf == 0 || crlf == all {
        return usual(text);
    }
    let plain = original.replace("\r\n", "\n");
    let [written, old, new] =
        [original, &plain, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let runs = capture_diff_slices(Algorithm::Myers, &old, &new);
    let runs = runs.iter().map(|run| match run.tag() {
        DiffTag::Equal => written[run.old_range()].concat(),
        _ => usual(&new[run.new_range()].concat()),
    });
    runs.collect()
}
