//! Go's `fmt.Sprint` and `fmt.Sprintf`, down to the notes that they write on a wrong format.

use bstr::ByteSlice;
use caulk_base::{Diagnostic, Limit};

use super::verbs::Directive;
use crate::{IntType, Value};

/// Go's bound on a width or a precision.
const WIDEST: usize = 1_000_000;

/// `%v`.
pub(crate) fn plain(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    Directive::plain().argument(&mut out, value);
    out
}

/// Puts a space between two values when neither is a string.
pub(crate) fn sprint(values: &[Value]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut after_text = true;
    for value in values {
        let is_text = matches!(value, Value::Text(_));
        if !is_text && !after_text {
            out.push(b' ');
        }
        Directive::plain().argument(&mut out, value);
        after_text = is_text;
    }
    out
}

pub(crate) fn sprintf(
    format: &[u8],
    values: &[Value],
    limit: Limit,
) -> Result<Vec<u8>, Diagnostic> {
    let mut printer = Printer { format, values, limit, next: 0, indexed: false, out: Vec::new() };
    while let Some((text, rest)) = printer.format.split_once_str("%") {
        printer.out.extend(text);
        printer.format = rest;
        printer.directive();
        limit.check(printer.out.len())?;
    }
    printer.out.extend(printer.format);
    printer.note_unused();
    Ok(printer.out)
}

struct Printer<'a> {
    /// The part of the format that has not been read yet.
    format: &'a [u8],
    values: &'a [Value],
    limit: Limit,
    next: usize,
    /// Whether the last directive chose its value with `[n]`.
    indexed: bool,
    out: Vec<u8>,
}

impl Printer<'_> {
    fn directive(&mut self) {
        let mut directive = Directive { stop_at: self.limit.value, ..Directive::plain() };
        self.flags(&mut directive);
        let index_is_good = self.sizes(&mut directive);
        let (verb, length) = bstr::decode_utf8(self.format);
        self.format = &self.format[length..];
        let verb = verb.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self.values.get(self.next) {
            _ if length == 0 => self.out.extend(b"%!(NOVERB)"),
            _ if verb == '%' => self.out.push(b'%'),
            _ if !index_is_good => self.out.extend(format!("%!{verb}(BADINDEX)").bytes()),
            None => self.out.extend(format!("%!{verb}(MISSING)").bytes()),
            Some(value) => {
                directive.with_verb(verb).argument(&mut self.out, value);
                self.next += 1;
            }
        }
    }

    fn flags(&mut self, directive: &mut Directive) {
        loop {
            *match self.format.first() {
                Some(b'#') => &mut directive.sharp,
                Some(b'0') => &mut directive.zero,
                Some(b'+') => &mut directive.plus,
                Some(b'-') => &mut directive.minus,
                Some(b' ') => &mut directive.space,
                _ => return,
            } = true;
            self.format = &self.format[1..];
        }
    }

    /// Reads the width, the precision and each `[n]`, and says whether those were all valid.
    fn sizes(&mut self, directive: &mut Directive) -> bool {
        self.indexed = false;
        let mut good = true;
        let mut after_index = self.index(&mut good);
        if self.eat(b'*') {
            let width = self.size_argument("%!(BADWIDTH)", true);
            directive.minus |= width.is_some_and(|width| width < 0);
            directive.width = width.map(|width| width.unsigned_abs() as usize);
            after_index = false;
        } else {
            directive.width = self.number();
            good &= !(after_index && directive.width.is_some());
        }
        if self.format.len() > 1 && self.eat(b'.') {
            good &= !after_index;
            after_index = self.index(&mut good);
            if self.eat(b'*') {
                let precision = self.size_argument("%!(BADPREC)", false);
                directive.precision = precision.map(|digits| digits as usize);
                after_index = false;
            } else {
                directive.precision = self.number().or(Some(0));
            }
        }
        if !after_index {
            self.index(&mut good);
        }
        good
    }

    /// Reads `[n]` if it is next, and says whether it was.
    fn index(&mut self, good: &mut bool) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.indexed = true;
        let inside = self.format.split_once_str("]").filter(|_| self.format.len() > 1);
        let position = inside.and_then(|(digits, rest)| {
            self.format = rest;
            let digits = digits.to_str().ok().filter(|digits| !digits.starts_with('+'))?;
            digits.parse::<usize>().ok().filter(|&position| position <= WIDEST)
        });
        match position {
            Some(position @ 1..) if position <= self.values.len() => self.next = position - 1,
            _ => *good = false,
        }
        position.is_some()
    }

    fn size_argument(&mut self, complaint: &str, may_be_negative: bool) -> Option<i64> {
        let value = self.values.get(self.next);
        self.next += usize::from(value.is_some());
        let least = if may_be_negative { -(WIDEST as i64) } else { 0 };
        match value {
            Some(&Value::Int(size, int_type))
                if (least..=WIDEST as i64).contains(&size) && int_type != IntType::Uint64 =>
            {
                Some(size)
            }
            _ => {
                self.out.extend(complaint.bytes());
                None
            }
        }
    }

    /// As in Go, a number that is too large swallows the rest of the format.
    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let Some((digit @ b'0'..=b'9', rest)) = self.format.split_first() {
            if number > Some(WIDEST) {
                self.format = &[];
                return None;
            }
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.format = rest;
        }
        number
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.format.strip_prefix(&[byte]).map(|rest| self.format = rest).is_some()
    }

    fn note_unused(&mut self) {
        if self.indexed || self.next == self.values.len() {
            return;
        }
        let typed = self.values[self.next..].iter().map(|value| match value {
            Value::Nil => plain(value),
            _ => [value.type_name().as_bytes(), b"=", &plain(value)].concat(),
        });
        self.out.extend([b"%!(EXTRA ", bstr::join(", ", typed).as_slice(), b")"].concat());
    }
}
