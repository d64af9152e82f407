//! Quotes, escapes and `$VARIABLES` in arguments, by a Dockerfile's rules.
//!
//! `$(K)` and `$$` are left as they are: they have their meaning when the image runs.

use caulk_base::Diagnostic;

/// This limit stops `${A:-${A:-…` from overflowing the stack.
const DEEPEST_DEFAULT: usize = 32;

pub trait Variables {
    /// The value of a variable. `optional` is true if the text handles its being unset, as
    /// `${A:-x}` does.
    fn value(&self, name: &str, optional: bool) -> Result<Option<String>, Diagnostic>;
}

pub struct Words<'a> {
    rest: &'a str,
    escape: char,
    variables: &'a dyn Variables,
    depth: usize,
    /// This is false inside a default that is not used, where variables are not looked up.
    live: bool,
}

impl<'a> Words<'a> {
    pub(super) fn new(text: &'a str, escape: char, variables: &'a dyn Variables) -> Self {
        Self { rest: text, escape, variables, depth: 0, live: true }
    }

    /// The words between white space. A variable's value is never split.
    pub fn all(mut self) -> Result<Vec<String>, Diagnostic> {
        let mut words = Vec::new();
        while self.has_more() {
            words.push(self.until(char::is_whitespace)?);
        }
        Ok(words)
    }

    /// Reads all the remaining text as one word.
    pub fn rest(mut self) -> Result<String, Diagnostic> {
        self.until(|_| false)
    }

    /// Reads all the remaining text as if it were in double quotes.
    pub(super) fn quoted_rest(mut self) -> Result<String, Diagnostic> {
        self.double_quoted(false)
    }

    /// Words of the form `KEY=value` or `KEY`.
    pub fn pairs(mut self) -> Result<Vec<(String, Option<String>)>, Diagnostic> {
        let mut pairs = Vec::new();
        while self.has_more() {
            let key = self.key()?;
            let value = self.eat("=").then(|| self.until(char::is_whitespace)).transpose()?;
            pairs.push((key, value));
        }
        Ok(pairs)
    }

    /// `A=1 B=2`, or the older form `A the rest of the line`.
    pub fn assignments(mut self) -> Result<Vec<(String, String)>, Diagnostic> {
        let no_value = |key: &str| {
            Diagnostic::error(format!("`{key}` has no value"))
                .help("write KEY=value, with quotes round a value that holds spaces")
        };
        let text = self.rest;
        let first = self.key()?;
        if self.rest.starts_with('=') {
            self.rest = text;
            let pairs = self.pairs()?.into_iter();
            return pairs
                .map(|(key, value)| value.ok_or_else(|| no_value(&key)).map(|v| (key, v)))
                .collect();
        }
        if !self.has_more() {
            return Err(no_value(&first));
        }
        if self.rest.starts_with('=') {
            return Err(Diagnostic::error(format!("there is a space between `{first}` and `=`"))
                .help("write KEY=value"));
        }
        Ok(vec![(first, self.rest()?)])
    }

    fn key(&mut self) -> Result<String, Diagnostic> {
        let key = self.until(|c| c == '=' || c.is_whitespace())?;
        if key.is_empty() || key.contains('=') {
            return Err(Diagnostic::error("a key is empty or holds `=`").help("write KEY=value"));
        }
        Ok(key)
    }

    fn until(&mut self, ends: fn(char) -> bool) -> Result<String, Diagnostic> {
        let mut word = String::new();
        while !self.rest.starts_with(ends)
            && let Some(c) = self.next()
        {
            match c {
                '\'' => {
                    let (quoted, rest) = self.rest.split_once('\'').ok_or_else(|| unclosed("'"))?;
                    word += quoted;
                    self.rest = rest;
                }
                '"' => word += &self.double_quoted(true)?,
                '$' => word += &self.variable()?,
                _ if c == self.escape => word.extend(self.next()),
                _ => word.push(c),
            }
        }
        Ok(word)
    }

    fn double_quoted(&mut self, has_closing_quote: bool) -> Result<String, Diagnostic> {
        let mut word = String::new();
        loop {
            match self.next() {
                None if has_closing_quote => return Err(unclosed("\"")),
                None => return Ok(word),
                Some('"') if has_closing_quote => return Ok(word),
                Some('$') => word += &self.variable()?,
                Some(c) if c == self.escape && self.rest.starts_with(['"', '$', c]) => {
                    word.extend(self.next());
                }
                Some(c) => word.push(c),
            }
        }
    }

    /// Expands what follows a `$`.
    fn variable(&mut self) -> Result<String, Diagnostic> {
        if self.eat("$") {
            return Ok("$$".to_owned());
        }
        let braced = self.eat("{");
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let name;
        (name, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        match (name, braced) {
            ("", false) => Ok("$".to_owned()),
            ("", true) => Err(Diagnostic::error("`${` is not followed by a variable's name")
                .help(r"write \$ for a dollar sign")),
            _ if braced && !self.eat("}") => self.modified(name),
            _ => Ok(self.lookup(name, false)?.unwrap_or_default()),
        }
    }

    /// Expands what follows `${name` when that is not `}`.
    fn modified(&mut self, name: &str) -> Result<String, Diagnostic> {
        let empty_is_unset = self.eat(":");
        let value = self.lookup(name, true)?.filter(|value| !(empty_is_unset && value.is_empty()));
        let operator = self.next().ok_or_else(|| unclosed("${"))?;
        if !"-+?".contains(operator) {
            return Err(Diagnostic::error(format!(
                "`{operator}` after `${{{name}` is not supported"
            ))
            .help("use ${K}, ${K:-default}, ${K:+other} or ${K:?message}"));
        }
        let word = self.alternative(value.is_some() == (operator == '+'))?;
        match (operator, value) {
            ('+', None) => Ok(String::new()),
            ('+', Some(_)) | ('-', None) => Ok(word),
            (_, Some(value)) => Ok(value),
            (_, None) if !self.live => Ok(String::new()),
            (_, None) => Err(Diagnostic::error(format!("{name} is required: {word}"))
                .help(format!("declare it with ARG, and give --build-arg {name}=VALUE"))),
        }
    }

    fn alternative(&mut self, used: bool) -> Result<String, Diagnostic> {
        if self.depth == DEEPEST_DEFAULT {
            return Err(Diagnostic::error(format!("`${{` is nested over {DEEPEST_DEFAULT} deep")));
        }
        let outer = (self.depth, self.live);
        self.depth += 1;
        self.live = self.live && used;
        let word = self.until(|c| c == '}')?;
        (self.depth, self.live) = outer;
        if self.eat("}") { Ok(word) } else { Err(unclosed("${")) }
    }

    fn lookup(&self, name: &str, optional: bool) -> Result<Option<String>, Diagnostic> {
        if self.live { self.variables.value(name, optional) } else { Ok(None) }
    }

    fn has_more(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        !self.rest.is_empty()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }
}

fn unclosed(opening: &str) -> Diagnostic {
    Diagnostic::error(format!("{opening} is never closed"))
        .help("close it, or put a backslash in front to mean the character itself")
}
