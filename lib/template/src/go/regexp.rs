//! Rewrites a pattern from Go's syntax into that of the `regex` crate.
//!
//! In Go `\d`, `\s`, `\w` and `\b` are ASCII, a brace that opens no count is a character, and
//! classes neither nest nor have operators.

use regex::bytes::Regex;

use crate::TemplateError;
use crate::error::Result;

/// Go's bound on a count such as `{2,5}`.
const MOST_REPEATS: u32 = 1000;

pub(crate) fn compile(pattern: &str) -> Result<Regex> {
    let mut translator = Translator { rest: pattern, out: String::new() };
    translator.pattern()?;
    Regex::new(&translator.out).map_err(|error| {
        // Its first lines show the rewritten pattern, which the user never wrote.
        let text = error.to_string();
        invalid(text.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn invalid(reason: &str) -> TemplateError {
    TemplateError::new(format!("invalid regular expression: {reason}"))
        .help("the syntax is Go's, which has no look-around and no back-references")
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The text before `end`, if `end` follows only characters that `allowed` accepts.
    fn until(&mut self, allowed: fn(char) -> bool, end: &str) -> Option<&'a str> {
        let after = self.rest.trim_start_matches(allowed);
        let taken = &self.rest[..self.rest.len() - after.len()];
        self.rest = after.strip_prefix(end)?;
        Some(taken)
    }

    fn literal(&mut self, c: char) {
        self.out += &regex::escape(c.encode_utf8(&mut [0; 4]));
    }

    fn pattern(&mut self) -> Result<()> {
        let mut after_repeat = false;
        while let Some(c) = self.next() {
            let repeat =
                if c == '{' { self.count()? } else { "*+?".contains(c).then(|| c.to_string()) };
            match (c, &repeat) {
                (_, Some(_)) if after_repeat => return Err(invalid("a repetition is repeated")),
                (_, Some(repeat)) => {
                    let lazy = if self.eat("?") { "?" } else { "" };
                    self.out.extend([repeat, lazy]);
                }
                ('\\', _) if self.eat("Q") => {
                    let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                    self.out += &regex::escape(quoted);
                    self.rest = rest;
                }
                ('\\', _) => self.escape()?,
                ('[', _) => self.class()?,
                ('(', _) if self.eat("?") => self.out += "(?",
                ('{' | '}' | ']', _) => self.literal(c),
                _ => self.out.push(c),
            }
            after_repeat = repeat.is_some();
        }
        Ok(())
    }

    /// After a brace, the count that it opens, if it does.
    fn count(&mut self) -> Result<Option<String>> {
        let before = self.rest;
        let inside = self.until(|c| c.is_ascii_digit() || c == ',', "}");
        let Some(inside) = inside.filter(|inside| {
            inside.starts_with(|c: char| c.is_ascii_digit()) && inside.matches(',').count() < 2
        }) else {
            self.rest = before;
            return Ok(None);
        };
        let fits = |bound: &str| bound.parse().is_ok_and(|count: u32| count <= MOST_REPEATS);
        if !inside.split_terminator(',').all(fits) {
            return Err(invalid(&format!("a count is over {MOST_REPEATS}")));
        }
        Ok(Some(format!("{{{inside}}}")))
    }

    fn class(&mut self) -> Result<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out += opening;
        let mut first = true;
        while first || !self.eat("]") {
            first = false;
            if self.member()? && !self.rest.starts_with("-]") && self.eat("-") {
                self.out.push('-');
                self.member()?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    /// Takes one member of a class, and says whether it is a single character.
    fn member(&mut self) -> Result<bool> {
        let before = self.rest;
        if self.eat("[:") {
            if let Some(name) = self.until(|c| c.is_ascii_lowercase() || c == '^', ":]") {
                self.out.extend(["[:", name, ":]"]);
                return Ok(false);
            }
            self.rest = before;
        }
        match self.next().ok_or_else(|| invalid("a `[` is not closed"))? {
            '\\' => {
                let is_class = self.rest.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']);
                self.escape().map(|()| !is_class)
            }
            c => {
                self.literal(c);
                Ok(true)
            }
        }
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Result<()> {
        let starts_octal =
            matches!(self.rest.as_bytes(), [b'0', ..] | [b'1'..=b'7', b'0'..=b'7', ..]);
        if starts_octal {
            let length = self.rest.chars().take(3).take_while(|c| c.is_digit(8)).count();
            let (digits, rest) = self.rest.split_at(length);
            self.out += &format!(r"\x{{{:x}}}", u32::from_str_radix(digits, 8).unwrap_or(0));
            self.rest = rest;
            return Ok(());
        }
        match self.next().ok_or_else(|| invalid("it ends in a backslash"))? {
            'd' => self.out += "[0-9]",
            'D' => self.out += "[^0-9]",
            's' => self.out += r"[\t\n\f\r ]",
            'S' => self.out += r"[^\t\n\f\r ]",
            'w' => self.out += "[0-9A-Za-z_]",
            'W' => self.out += "[^0-9A-Za-z_]",
            c @ ('b' | 'B') => self.out += &format!(r"(?-u:\{c})"),
            c @ ('p' | 'P' | 'x') if self.eat("{") => {
                let negated = c != 'x' && self.eat("^");
                let name =
                    self.until(|c| c != '}', "}").ok_or_else(|| invalid("a `{` is not closed"))?;
                let letter = if negated { char::from(c as u8 ^ 0x20) } else { c };
                self.out += &format!(r"\{letter}{{{name}}}");
            }
            c if "AzaftnrvpPx".contains(c) => self.out.extend(['\\', c]),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => self.literal(c),
            c => return Err(invalid(&format!("`\\{c}` is not an escape"))),
        }
        Ok(())
    }
}
