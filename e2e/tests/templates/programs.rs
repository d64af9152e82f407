//! Makes whole templates at random: blocks, variables, definitions and pipelines.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Text,
    Int,
    Bool,
    List,
    Map,
    Any,
}

const TYPES: [Type; 6] = [Type::Text, Type::Int, Type::Bool, Type::List, Type::Map, Type::Any];

/// Values, then calls in which `T`, `I`, `B`, `L`, `M` and `A` stand for an argument of a type.
fn forms(wanted: Type) -> (&'static [&'static str], &'static [&'static str]) {
    match wanted {
        Type::Text => (
            &["$.name", "$.empty", "$.text", "$.labels.app", "\"a, B\"", "`é -x`"],
            &[
                "upper T",
                "title T",
                "trunc I T",
                "quote A",
                "print A A",
                "toJson A",
                "toYaml A",
                "join T L",
                "replace T T T",
                "printf \"%v|%5v\" A A",
                "toString A",
                "typeOf A",
                "nindent 2 T",
                "b64enc T",
                "cat A A",
                "default T T",
                "html A",
                "trimSuffix T T",
            ],
        ),
        Type::Int => {
            (&["0", "1", "3", "-2"], &["len L", "len T", "len M", "int A", "int (add A A)"])
        }
        Type::Bool => (
            &["true", "false", "$.enabled", "$.disabled"],
            &[
                "eq T T",
                "lt I I",
                "ge T T",
                "not A",
                "empty A",
                "has A L",
                "hasKey M T",
                "deepEqual A A",
            ],
        ),
        Type::List => (
            &["$.words", "$.mixed", "$.nothing", "$.nested.a.list"],
            &[
                "list A A",
                "append L A",
                "concat L L",
                "rest L",
                "uniq L",
                "compact L",
                "reverse L",
                "without L A",
                "splitList T T",
                "sortAlpha (keys M)",
                "until (int (mod I 4))",
            ],
        ),
        Type::Map => (
            &["$.labels", "$.nested", "$.nested.a", "$.nested.blank"],
            &[
                "dict T A",
                "set M T T",
                "unset M \"app\"",
                "omit M \"a\"",
                "merge (deepCopy M) (deepCopy M)",
            ],
        ),
        Type::Any => (
            &["$.port", "$.large", "$.ratio", "$.none", "$.gone", "1.5"],
            &[
                "and A A",
                "or A A",
                "default A A",
                "ternary A A B",
                "first L",
                "index M T",
                "coalesce A A",
            ],
        ),
    }
}

pub(crate) struct Program<'a> {
    random: &'a mut Rng,
    variables: Vec<(String, Type)>,
    in_range: bool,
}

impl Program<'_> {
    /// Definitions are shared by a whole chart, so each program needs a `name` of its own.
    pub(crate) fn generate(random: &mut Rng, name: usize) -> String {
        let mut program = Program { random, variables: Vec::new(), in_range: false };
        let (inner, outer) = (program.body(1), program.body(3));
        format!(
            "{{{{ define \"p{name}\" }}}}{inner}{{{{ end }}}}{outer}{{{{ template \"p{name}\" $ }}}}"
        )
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn action(&mut self, inside: &str) -> String {
        let opening = self.pick(&["{{", "{{ ", "{{- "]);
        let closing = self.pick(&["}}", " }}", " -}}"]);
        format!("{opening}{inside}{closing}{}", self.pick(&["", " ", "\n", " x\n\t"]))
    }

    fn body(&mut self, depth: usize) -> String {
        let declared = self.variables.len();
        let body = (0..self.random.usize(1..4)).map(|_| self.statement(depth)).collect();
        self.variables.truncate(declared);
        body
    }

    fn statement(&mut self, depth: usize) -> String {
        let of_type = self.pick(&TYPES);
        let value = self.pipeline(of_type, 2);
        match self.random.usize(..if depth == 0 { 5 } else { 9 }) {
            0 => {
                let name = format!("$v{}", self.variables.len());
                self.variables.push((name.clone(), of_type));
                self.action(&format!("{name} := {value}"))
            }
            1 => match self.variable(of_type) {
                Some(name) => self.action(&format!("{name} = {value}")),
                None => self.action("."),
            },
            2 if self.in_range => {
                let jump = self.pick(&["break", "continue"]);
                [&format!("if {value}"), jump, "end"].map(|inside| self.action(inside)).concat()
            }
            5 | 6 => self.choice(&value, depth - 1),
            7 | 8 => self.range(depth - 1),
            _ => self.action(&value),
        }
    }

    fn choice(&mut self, test: &str, depth: usize) -> String {
        let keyword = self.pick(&["if", "with"]);
        let mut text = self.action(&format!("{keyword} {test}")) + &self.body(depth);
        let second = format!("else {keyword} {}", self.pipeline(Type::Any, 1));
        for branch in [second.as_str(), "else"] {
            if self.random.bool() {
                text += &(self.action(branch) + &self.body(depth));
            }
        }
        text + &self.action("end")
    }

    fn range(&mut self, depth: usize) -> String {
        let of_type = self.pick(&[Type::List, Type::Map]);
        let head = format!("range $key, $item := {}", self.pipeline(of_type, 1));
        self.variables.extend(["$key", "$item"].map(|name| (name.to_owned(), Type::Any)));
        let was_in_range = std::mem::replace(&mut self.in_range, true);
        let mut text = self.action(&head) + &self.body(depth);
        self.in_range = was_in_range;
        if self.random.bool() {
            text += &(self.action("else") + &self.body(depth));
        }
        self.variables.truncate(self.variables.len() - 2);
        text + &self.action("end")
    }

    fn variable(&mut self, wanted: Type) -> Option<String> {
        let fitting = self.variables.iter().filter(|(_, of_type)| *of_type == wanted);
        self.random.choice(fitting.collect::<Vec<_>>()).map(|(name, _)| name.clone())
    }

    fn pipeline(&mut self, wanted: Type, depth: usize) -> String {
        let wanted = if wanted == Type::Any { self.pick(&TYPES) } else { wanted };
        let (values, calls) = forms(wanted);
        if depth == 0 || self.random.usize(..4) == 0 {
            let variable = self.variable(wanted).filter(|_| self.random.bool());
            return variable.unwrap_or_else(|| self.pick(values).to_owned());
        }
        let call = self.pick(calls);
        let mut words: Vec<String> =
            call.split(' ').map(|word| self.fill(word, depth - 1)).collect();
        if !call.contains('(') && self.random.bool() {
            words.rotate_right(1);
            words.insert(1, "|".to_owned());
        }
        words.join(" ")
    }

    fn fill(&mut self, word: &str, depth: usize) -> String {
        let letter = word.trim_end_matches(')');
        match ["T", "I", "B", "L", "M", "A"].iter().position(|known| *known == letter) {
            Some(position) => format!("({}){}", self.pipeline(TYPES[position], depth), &word[1..]),
            None => word.to_owned(),
        }
    }
}
