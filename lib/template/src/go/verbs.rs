//! How one directive of Go's `fmt` writes one value.

use super::quote::{fits_backticks, is_printable, quote, rune_slices, runes};
use super::{float, time};
use crate::{IntType, List, Map, Value};

#[derive(Clone, Copy, Default)]
pub(super) struct Directive {
    pub(super) verb: char,
    pub(super) sharp: bool,
    pub(super) zero: bool,
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) space: bool,
    /// `%#v`.
    pub(super) go_syntax: bool,
    pub(super) width: Option<usize>,
    pub(super) precision: Option<usize>,
    /// A width applies to every item of a list, so writing stops once the output is this long.
    pub(super) stop_at: usize,
}

impl Directive {
    pub(super) fn plain() -> Self {
        Self { verb: 'v', stop_at: usize::MAX, ..Self::default() }
    }

    pub(super) fn with_verb(self, verb: char) -> Self {
        match verb {
            'v' => Self { verb, go_syntax: self.sharp, sharp: false, plus: false, ..self },
            _ => Self { verb, ..self },
        }
    }

    pub(super) fn argument(self, out: &mut Vec<u8>, value: &Value) {
        match (self.verb, value) {
            ('T' | 'v', Value::Nil) => self.pad(out, b"<nil>"),
            (_, Value::Nil) => out.extend(format!("%!{}(<nil>)", self.verb).bytes()),
            ('T', _) => self.pad(out, self.truncate(value.type_name().as_bytes())),
            _ => self.value(out, value),
        }
    }

    fn value(self, out: &mut Vec<u8>, value: &Value) {
        if out.len() > self.stop_at {
            return;
        }
        let written = match value {
            Value::Nil => {
                out.extend(if self.go_syntax { "interface {}(nil)" } else { "<nil>" }.bytes());
                Some(())
            }
            Value::Bool(truth) => {
                matches!(self.verb, 'v' | 't').then(|| self.pad(out, truth.to_string().as_bytes()))
            }
            Value::Int(bits, int_type) => match time::name_of(*bits, *int_type) {
                Some(name) if !self.go_syntax && "vsqxX".contains(self.verb) => {
                    self.text(out, name.as_bytes())
                }
                _ => self.integer(out, *bits, *int_type),
            },
            Value::Float(number) => self.float(out, *number),
            Value::Complex(real, imaginary) => self.complex(out, *real, *imaginary),
            Value::Text(text) => self.text(out, text),
            Value::Object(object) => self.text(out, &object.text()),
            Value::List(list) => return self.list(out, list, value),
            Value::Map(map) => return self.map(out, map, value),
        };
        if written.is_none() {
            out.extend(format!("%!{}({}=", self.verb, value.type_name()).bytes());
            Self { verb: 'v', ..self }.value(out, value);
            out.push(b')');
        }
    }

    fn list(self, out: &mut Vec<u8>, list: &List, value: &Value) {
        if self.go_syntax && list.is_nil() {
            return out.extend(format!("{}(nil)", value.type_name()).bytes());
        }
        self.collection(out, value, "[", list.iter(), |out, item| self.value(out, item));
    }

    fn map(self, out: &mut Vec<u8>, map: &Map, value: &Value) {
        self.collection(out, value, "map[", map.entries().into_iter(), |out, (key, item)| {
            self.value(out, &key.into());
            out.push(b':');
            self.value(out, &item);
        });
    }

    fn collection<T>(
        self,
        out: &mut Vec<u8>,
        value: &Value,
        opening: &str,
        items: impl Iterator<Item = T>,
        write: impl Fn(&mut Vec<u8>, T),
    ) {
        let (opening, between, closing) = if self.go_syntax {
            (value.type_name() + "{", ", ", b'}')
        } else {
            (opening.to_owned(), " ", b']')
        };
        out.extend(opening.bytes());
        for (position, item) in items.enumerate() {
            if position > 0 {
                out.extend(between.bytes());
            }
            write(out, item);
        }
        out.push(closing);
    }

    /// `None` if the verb does not suit the type, as for each method below.
    fn text(self, out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        let shown = self.truncate(text);
        match self.verb {
            'v' if self.go_syntax => self.pad(out, quote(shown, '"', false).as_bytes()),
            'v' | 's' => self.pad(out, shown),
            'q' if self.sharp && fits_backticks(shown) => {
                self.pad(out, &[b"`", shown, b"`"].concat());
            }
            'q' => self.pad(out, quote(shown, '"', self.plus).as_bytes()),
            'x' | 'X' => {
                let mut digits = String::new();
                for byte in text.iter().take(self.precision.unwrap_or(usize::MAX)) {
                    let first = digits.is_empty();
                    digits += if self.space && !first { " " } else { "" };
                    digits += if self.sharp && (self.space || first) { "0x" } else { "" };
                    digits += &format!("{byte:02x}");
                }
                self.pad(out, self.cased(digits).as_bytes());
            }
            _ => return None,
        }
        Some(())
    }

    fn integer(self, out: &mut Vec<u8>, bits: i64, int_type: IntType) -> Option<()> {
        let number = int_type.widen(bits);
        let size = number.unsigned_abs();
        let unsigned = matches!(int_type, IntType::Uint8 | IntType::Uint64);
        let (prefix, digits) = match self.verb {
            'v' if self.go_syntax && unsigned => ("0x", format!("{size:x}")),
            'v' | 'd' => ("", size.to_string()),
            'b' => (if self.sharp { "0b" } else { "" }, format!("{size:b}")),
            'o' => ("", format!("{size:o}")),
            'O' => ("0o", format!("{size:o}")),
            'x' | 'X' => (if self.sharp { "0x" } else { "" }, format!("{size:x}")),
            _ => return self.character(out, bits),
        };
        let spaces = Self { zero: false, ..self };
        if self.precision == Some(0) && size == 0 {
            spaces.pad(out, b"");
            return Some(());
        }
        let sign = self.sign(number < 0);
        let filled = self.width.filter(|_| self.pads_with_zeros());
        let least = self.precision.or(filled.map(|width| width.saturating_sub(sign.len())));
        let mut zeros = least.unwrap_or(0).saturating_sub(digits.len());
        if self.sharp && matches!(self.verb, 'o' | 'O') && size != 0 {
            zeros = zeros.max(1);
        }
        let text = format!("{sign}{prefix}{}{digits}", "0".repeat(zeros));
        spaces.pad(out, self.cased(text).as_bytes());
        Some(())
    }

    fn character(self, out: &mut Vec<u8>, code: i64) -> Option<()> {
        let valid = u32::try_from(code).ok().and_then(char::from_u32);
        let shown = valid.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        match self.verb {
            'c' => self.pad(out, shown.as_bytes()),
            'q' => self.pad(out, quote(shown.as_bytes(), '\'', self.plus).as_bytes()),
            'U' => {
                let digits = format!("{code:04X}");
                let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
                let mut text = format!("U+{zeros}{digits}");
                if self.sharp && valid.is_some_and(is_printable) {
                    text += &format!(" '{shown}'");
                }
                Self { zero: false, ..self }.pad(out, text.as_bytes());
            }
            _ => return None,
        }
        Some(())
    }

    fn float(self, out: &mut Vec<u8>, number: f64) -> Option<()> {
        let size = if number.is_finite() { number.abs() } else { 0.0 };
        let digits = match self.verb {
            'v' | 'g' | 'G' => float::general(size, self.precision),
            'e' | 'E' => float::scientific(size, self.precision.or(Some(6))),
            'f' | 'F' => float::fixed(size, self.precision.unwrap_or(6)),
            'x' | 'X' => float::hexadecimal(size, self.precision),
            'b' => float::binary(size),
            _ => return None,
        };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        let text = if number.is_nan() {
            format!("{sign}NaN")
        } else if number.is_infinite() {
            format!("{}Inf", if sign.is_empty() { "+" } else { sign })
        } else {
            let digits =
                if self.sharp && self.verb != 'b' { self.with_point(&digits) } else { digits };
            let width = self.width.filter(|_| self.pads_with_zeros()).unwrap_or(0);
            let zeros = "0".repeat(width.saturating_sub(sign.len() + digits.len()));
            format!("{sign}{zeros}{}", self.cased(digits))
        };
        Self { zero: false, ..self }.pad(out, text.as_bytes());
        Some(())
    }

    /// `#` keeps a float's point, and the trailing zeros of `%g`.
    fn with_point(self, text: &str) -> String {
        let exponent = if matches!(self.verb, 'x' | 'X') { 'p' } else { 'e' };
        let (mantissa, tail) = text.split_at(text.find(exponent).unwrap_or(text.len()));
        let wanted = if "vgGx".contains(self.verb) { self.precision.unwrap_or(6) } else { 0 };
        let significant = mantissa.trim_start_matches(['0', '.']).replace('.', "").len();
        let zeros = wanted.saturating_sub(significant + usize::from(mantissa == "0"));
        let point = if mantissa.contains('.') { "" } else { "." };
        format!("{mantissa}{point}{}{tail}", "0".repeat(zeros))
    }

    fn complex(self, out: &mut Vec<u8>, real: f64, imaginary: f64) -> Option<()> {
        let mut parts = vec![b'('];
        self.float(&mut parts, real)?;
        Self { plus: true, ..self }.float(&mut parts, imaginary)?;
        out.extend(parts.iter().chain(b"i)"));
        Some(())
    }

    fn sign(self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn cased(self, text: String) -> String {
        if matches!(self.verb, 'X' | 'E' | 'G') { text.to_ascii_uppercase() } else { text }
    }

    fn truncate(self, text: &[u8]) -> &[u8] {
        let byte_length = |count| rune_slices(text).take(count).map(<[u8]>::len).sum();
        &text[..self.precision.map_or(text.len(), byte_length)]
    }

    fn pads_with_zeros(self) -> bool {
        self.zero && !self.minus
    }

    fn pad(self, out: &mut Vec<u8>, text: &[u8]) {
        let missing = self.width.map_or(0, |width| width.saturating_sub(runes(text).count()));
        let (before, after) = if self.minus { (0, missing) } else { (missing, 0) };
        out.resize(out.len() + before, if self.pads_with_zeros() { b'0' } else { b' ' });
        out.extend_from_slice(text);
        out.resize(out.len() + after, b' ');
    }
}
