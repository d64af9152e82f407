//! `$(KEY)` in an argv and in a shell line. The script is read here, and never run.
//!
//! The input is a line, and after a line of `---` the value of `K`.

use caulk_spec::{Command, Env, Program};

pub fn check(input: &[u8]) -> bool {
    let Some(text) = str::from_utf8(input).ok().filter(|it| !it.contains('\0')) else {
        return false;
    };
    let (line, value) = text.split_once("\n---\n").unwrap_or((text, "a 'b c'"));
    let env = env_with(value);
    assert_eq!(argument(line, &env), as_kubernetes_expands(line, &env));
    assert_eq!(argument(&line.replace('$', "$$"), &env), line);

    let quoted = script("echo \"$(K)\"", &env).expect("a script");
    assert_eq!(take_assignments(&quoted), (vec![value.to_owned()], "echo \"${_caulk_0}\""));

    // Only what parts a value into words, or makes it a number, may bear on the commands.
    let blank = |c: char| if c.is_ascii_digit() || " \t\n'\"\\+-".contains(c) { c } else { 'x' };
    let blank = env_with(&value.chars().map(blank).collect::<String>());
    let scripts = [script(line, &env), script(line, &blank)];
    let [commands, with_blank] =
        scripts.each_ref().map(|it| Some(take_assignments(it.as_ref()?).1));
    assert_eq!(commands, with_blank);
    if !line.contains('$') {
        assert_eq!(scripts[0].as_deref(), Some(line));
    }
    commands.is_some()
}

fn env_with(value: &str) -> Env {
    let pairs = [("K", value), ("N", "12"), ("E", ""), ("a-b", "c d")];
    Env::from(&pairs.map(|(key, value)| (key.to_owned(), value.to_owned()))[..])
}

fn argument(word: &str, env: &Env) -> String {
    match Command::Argv(vec![word.to_owned()]).expand(env, &mut Vec::new()).as_deref() {
        Ok([Program::Argv(words)]) if words.len() == 1 => words[0].clone(),
        other => panic!("one argument became {other:?}"),
    }
}

fn script(line: &str, env: &Env) -> Option<String> {
    match &Command::Lines(vec![line.to_owned()]).expand(env, &mut Vec::new()).ok()?[..] {
        [Program::Shell(script)] => Some(script.clone()),
        other => panic!("one line became {other:?}"),
    }
}

/// The rules, a character at a time.
fn as_kubernetes_expands(mut rest: &str, env: &Env) -> String {
    let mut expanded = String::new();
    while let Some(first) = rest.chars().next() {
        let reference = rest.strip_prefix("$(").and_then(|inside| inside.split_once(')'));
        let (text, after) = match (rest.strip_prefix("$$"), reference) {
            (Some(after), _) => ("$".to_owned(), after),
            (_, Some((key, after))) => (env.get(key).unwrap_or(format!("$({key})")), after),
            _ => (first.to_string(), &rest[first.len_utf8()..]),
        };
        expanded += &text;
        rest = after;
    }
    expanded
}

/// The values that a script starts by assigning, and the commands after them.
fn take_assignments(mut script: &str) -> (Vec<String>, &str) {
    let mut values = Vec::new();
    while let Some((value, rest)) =
        script.strip_prefix(&format!("_caulk_{}=", values.len())).and_then(literal_word)
    {
        values.push(value);
        script = rest;
    }
    (values, script)
}

/// A word up to `; `, if no shell would expand or run any of it.
fn literal_word(mut rest: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    loop {
        let (text, after) = match rest.as_bytes() {
            [b';', b' ', ..] => return Some((word, &rest[2..])),
            [b'\'', ..] => rest[1..].split_once('\'')?,
            [b'\\', b'\'', ..] => ("'", &rest[2..]),
            [c, ..] if c.is_ascii_alphanumeric() || b"_-./:,=@%+".contains(c) => rest.split_at(1),
            _ => return None,
        };
        word += text;
        rest = after;
    }
}
