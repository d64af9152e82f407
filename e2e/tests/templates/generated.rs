//! Seeded random templates. `CAULK_TEMPLATE_SEED` tries others.

use fastrand::Rng;

use crate::judge::assert_agreement;
use crate::programs::Program;

const CASES: usize = 1000;
const CHECKED_REFUSALS: usize = 5;

fn check(mut generate: impl FnMut(&mut Rng, usize) -> String) {
    let seed = std::env::var("CAULK_TEMPLATE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let templates: Vec<String> = (0..CASES).map(|number| generate(&mut random, number)).collect();
    assert_agreement(&templates, CHECKED_REFUSALS);
}

fn check_pipelines(mut generate: impl FnMut(&mut Rng) -> String) {
    check(|random, _| format!("{{{{ {} }}}}", generate(random)));
}

/// One of the choices that `|` sets apart.
fn pick<'a>(random: &mut Rng, choices: &'a str) -> &'a str {
    random.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
}

/// A string constant of up to `most` pieces.
fn string(random: &mut Rng, pieces: &str, most: usize) -> String {
    format!("\"{}\"", (0..random.usize(..=most)).map(|_| pick(random, pieces)).collect::<String>())
}

/// A map, written as calls of `dict` and `list`.
fn map(random: &mut Rng, depth: usize, part: fn(&mut Rng, bool) -> String) -> String {
    let value = |random: &mut Rng| match random.usize(..if depth == 0 { 1 } else { 4 }) {
        0 | 1 => part(random, false),
        2 => map(random, depth - 1, part),
        _ => {
            let item = |random: &mut Rng| {
                if random.bool() { part(random, false) } else { map(random, depth - 1, part) }
            };
            format!(
                "(list {})",
                (0..random.usize(..3)).map(|_| item(random) + " ").collect::<String>()
            )
        }
    };
    let entries =
        (0..random.usize(..4)).map(|_| format!(" {} {}", part(random, true), value(random)));
    format!("(dict{})", entries.collect::<String>())
}

#[test]
fn whole_templates() {
    check(Program::generate);
}

#[test]
fn printf() {
    check_pipelines(|random| {
        let flags: String = (0..random.usize(..3)).map(|_| pick(random, "#|0|+|-| ")).collect();
        let (width, precision) = (pick(random, "||3|12"), pick(random, "|||.|.1|.4|.20"));
        let verb = pick(random, "v|v|d|s|q|x|X|f|e|E|g|G|t|c|U|o|O|b|T");
        let values = [
            "0|7|-42|233|128512|(add 1099511627776)|(index `a` 0)",
            "0.0|2.5|-0.000012345|1e6|123456789.125|1e21|100.0|5e-324|(float64 `-inf`)|(float64 `nan`)|1+2i",
            r#"""|"héllo"|"a\"\n"|"\xff`"|true|nil|.mixed|.labels|(until 2)"#,
        ];
        let values = values[random.usize(..values.len())];
        format!("printf \"%{flags}{width}{precision}{verb}\" {}", pick(random, values))
    });
}

#[test]
fn yaml_json_and_toml() {
    const PIECES: &str = r#"a|a|word |several words in a row that go on and on | |  |\n|: |:| #|-|?|'|\"|\t|é|😀|1|0|.|e|no|[|\\|_|---"#;
    check_pipelines(|random| {
        let tree = map(random, 3, |random, is_key| match random.usize(..4) {
            _ if is_key => string(random, "a|B|_|é|.| |10|9|y", 1).replace("\"\"", "\"a1\""),
            0 => pick(random, "1|-2.5|1e6|1e21|1.5e-7|true|(add 5000000000)").to_owned(),
            1 => string(random, PIECES, 2),
            _ => string(random, PIECES, 30),
        });
        format!("{} {tree}", pick(random, "toYaml|toYaml|toYaml|toPrettyJson|toToml"))
    });
}

#[test]
fn merges() {
    check_pipelines(|random| {
        let [to, from] = [(); 2].map(|()| {
            map(random, 2, |random, is_key| {
                pick(random, if is_key { "`a`|`b`" } else { "0|1|``|`x`|false|true|nil" })
                    .to_owned()
            })
        });
        format!("{} {to} {from} | toJson", pick(random, "merge|mergeOverwrite"))
    });
}

#[test]
fn string_functions() {
    const CALLS: &str = "camelcase|snakecase|snakecase|kebabcase|title|untitle|swapcase|initials|nospace|\
        wrap N|wrapWith N `/`|abbrev N|abbrevboth N N|trunc N|b64dec|b32enc|clean|dir|base|ext|int|float64";
    check_pipelines(|random| {
        let call = pick(random, CALLS).split('N').map(str::to_owned);
        let call = call.reduce(|before, after| format!("{before}{}{after}", random.i32(-1..12)));
        let pieces = "a|bc|D|EF|1|20|_|-| |.|..|/|=|+|é|É|中";
        let most = random.usize(1..16);
        format!("{} {}", call.unwrap(), string(random, pieces, most))
    });
}

#[test]
fn version_constraints() {
    fn version(random: &mut Rng, numbers: &str) -> String {
        let core: Vec<&str> = (0..random.usize(1..4)).map(|_| pick(random, numbers)).collect();
        core.join(".") + pick(random, "||||-0|-rc.1|+b")
    }
    check_pipelines(|random| {
        let comparison = |random: &mut Rng| {
            pick(random, "|=|!=|>|<|>=|<=|~|^|>= |~>").to_owned()
                + &version(random, "0|0|1|1|2|x|*")
        };
        let mut constraint = comparison(random);
        if let Some(joiner) = [", ", " ", " || "].get(random.usize(..6)) {
            constraint += &(joiner.to_string() + &comparison(random));
        }
        format!("semverCompare `{constraint}` `{}`", version(random, "0|1|2"))
    });
}

#[test]
fn date_layouts() {
    const PARTS: &str = "2006|06|01|1|Jan|January|02|2|_2|__2|002|Mon|Monday|15|03|3|04|4|05|5|PM|pm|\
        -0700|Z07:00|-07|.000|.99| | | |-|:|T|x";
    check_pipelines(|random| {
        let (layout, seconds) =
            (string(random, PARTS, 6), random.i64(-1_000_000_000..4_000_000_000));
        format!("$text := date {layout} {seconds} }}}}{{{{ $text }}}} {{{{ toDate {layout} $text")
    });
}
