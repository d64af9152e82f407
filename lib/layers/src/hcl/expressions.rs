//! Parses expressions.

use caulk_template::Value;

use super::Result;
use super::reader::Reader;
use super::tree::{Expression, Form, Head, Loop, Step};

/// Binary operators, from the lowest precedence to the highest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

impl Reader<'_> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        let start = self.start();
        let test = self.binary(0)?;
        if !self.eat("?") {
            return Ok(test);
        }
        self.deepen()?;
        let yes = self.expression()?;
        self.expect(":")?;
        let no = self.expression()?;
        Ok(self.made(Form::Choice { test, yes, no }, start))
    }

    /// An expression in brackets, where lines may end.
    pub(super) fn inner(&mut self) -> Result<Expression> {
        self.in_brackets(Self::expression)
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let start = self.start();
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deepen()?;
            let right = self.binary(level + 1)?;
            left = self.made(Form::Binary(left, operator, right), start);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        let start = self.start();
        if let Some(operator) = ["-", "!"].into_iter().find(|operator| self.eat(operator)) {
            self.deepen()?;
            let operand = self.unary()?;
            return Ok(self.made(Form::Unary(operator, operand), start));
        }
        let term = self.term()?;
        let mut steps = Vec::new();
        while let Some(step) = self.step()? {
            steps.push(step);
        }
        Ok(if steps.is_empty() { term } else { self.made(Form::Path(term, steps), start) })
    }

    fn step(&mut self) -> Result<Option<Step>> {
        if self.eat("[*]") || self.eat(".*") {
            return self.deepen().map(|()| Some(Step::Each));
        }
        if self.eat("[") {
            return Ok(Some(Step::Item(self.enclosed("]")?)));
        }
        if self.rest().starts_with("...") || !self.eat(".") {
            return Ok(None);
        }
        let start = self.start();
        match self.raw().bytes().take_while(u8::is_ascii_digit).count() {
            0 => _ = self.name()?,
            digits => self.position += digits,
        }
        Ok(Some(Step::Item(self.made(Form::Constant(self.span_from(start).text().into()), start))))
    }

    fn enclosed(&mut self, closing: &str) -> Result<Expression> {
        self.in_brackets(|reader| {
            let inner = reader.expression()?;
            reader.expect(closing).map(|()| inner)
        })
    }

    fn term(&mut self) -> Result<Expression> {
        let start = self.start();
        let form = match self.raw().as_bytes() {
            [b'0'..=b'9', ..] => self.number()?,
            [b'"', ..] => self.quoted()?,
            [b'<', b'<', ..] => self.heredoc()?,
            _ if self.eat("(") => return self.enclosed(")"),
            _ if self.eat("[") => self.in_brackets(Self::list)?,
            _ if self.eat("{") => self.in_brackets(Self::object)?,
            _ if self.eat_word("null") => Form::Constant(Value::Nil),
            _ if self.eat_word("true") => Form::Constant(true.into()),
            _ if self.eat_word("false") => Form::Constant(false.into()),
            _ if self.word().is_empty() => return Err(self.unexpected("a value")),
            _ => {
                let name = self.name()?;
                if !self.eat("(") {
                    return Ok(Expression {
                        span: name.clone(),
                        form: Box::new(Form::Variable(name)),
                    });
                }
                let (arguments, spreads) = self.in_brackets(|reader| reader.items(")"))?;
                Form::Call { name, arguments, spreads }
            }
        };
        Ok(self.made(form, start))
    }

    fn number(&mut self) -> Result<Form> {
        let start = self.position;
        let bytes = self.raw().as_bytes();
        let mut length = 0;
        loop {
            length += match bytes[length..] {
                [b'0'..=b'9', ..] | [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 1,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
                _ => break,
            };
        }
        self.position += length;
        let number = self.span_from(start).text().parse();
        Ok(Form::Constant(Value::Float(number.map_err(|_| self.unexpected("a number"))?)))
    }

    fn list(&mut self) -> Result<Form> {
        if self.eat_word("for") {
            return self.comprehension("]");
        }
        Ok(Form::List(self.items("]")?.0))
    }

    /// Also says whether `...` follows the last argument.
    fn items(&mut self, closing: &str) -> Result<(Vec<Expression>, bool)> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(self.inner()?);
            if !self.eat(",") {
                let spreads = closing == ")" && self.eat("...");
                return self.expect(closing).map(|()| (items, spreads));
            }
        }
        Ok((items, false))
    }

    fn object(&mut self) -> Result<Form> {
        if self.eat_word("for") {
            return self.comprehension("}");
        }
        let mut entries = Vec::new();
        while !self.eat("}") {
            let is_bare = !self.word().is_empty();
            let mut key = self.on_one_line(Self::expression)?;
            if is_bare && matches!(*key.form, Form::Variable(_) | Form::Constant(_)) {
                *key.form = Form::Constant(key.span.text().trim().into());
            }
            if !self.eat(":") {
                self.expect("=")?;
            }
            entries.push((key, self.on_one_line(Self::expression)?));
            self.eat(",");
        }
        Ok(Form::Object(entries))
    }

    /// What follows `for`, up to the collection.
    pub(super) fn head(&mut self) -> Result<Head> {
        let first = self.name()?;
        let (key, item) = if self.eat(",") { (Some(first), self.name()?) } else { (None, first) };
        self.expect("in")?;
        Ok(Head { key, item, over: self.inner()? })
    }

    fn comprehension(&mut self, closing: &str) -> Result<Form> {
        let head = self.head()?;
        self.expect(":")?;
        let key = (closing == "}").then(|| self.enclosed("=>")).transpose()?;
        let value = self.inner()?;
        let groups = key.is_some() && self.eat("...");
        let test = self.eat_word("if").then(|| self.inner()).transpose()?;
        self.expect(closing)?;
        Ok(Form::For(Loop { head, key, value, groups, test }))
    }
}
