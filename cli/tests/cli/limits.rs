//! Each limit holds at its stated size, within a cap on memory and time.

use std::fs::File;
use std::net::Ipv4Addr;

use crate::operator::{Cap, Operator, Outcome};

const TO_REFUSE: Cap = Cap { mebibytes: 512, cpu_seconds: 2 };
/// For a limit that is found by doing the work up to it.
const TO_COUNT: Cap = Cap { mebibytes: 1024, cpu_seconds: 40 };
/// The time is what an unoptimised binary needs.
const TO_WORK: Cap = Cap { mebibytes: 1024, cpu_seconds: 60 };

struct Limit {
    value: usize,
    setting: &'static str,
}

const BYTES: Limit = Limit { value: 64 << 20, setting: "CAULK_MAX_FILE_BYTES" };
const NESTING: Limit = Limit { value: 256, setting: "CAULK_MAX_NESTING" };
const NODES: Limit = Limit { value: 5_000_000, setting: "CAULK_MAX_NODES" };
const INCLUDES: Limit = Limit { value: 100, setting: "CAULK_MAX_INCLUDES" };
const REPEATS: Limit = Limit { value: 10_000, setting: "CAULK_MAX_REPEATED_INCLUDES" };
const REPEATED_BYTES: Limit = Limit { value: 16 << 20, setting: "CAULK_MAX_REPEATED_BYTES" };
const HOSTS: Limit = Limit { value: 5_000, setting: "CAULK_MAX_HOSTS" };

/// A command, and a file of its kind that can hold any data.
struct Reader {
    arguments: &'static [&'static str],
    /// The data follows it. The command prints the name `marker` if it has read the file.
    start: &'static str,
    /// How many levels stand above the data.
    levels: usize,
}

const CLUSTERFILE: Reader = Reader {
    arguments: &["config", "-f", "0/file.yaml"],
    start: "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: marker}\nspec: {}\nvalues:\n- data: ",
    levels: 3,
};

const KUSTOMIZATION: Reader = Reader {
    arguments: &["kustomize", "build", "0"],
    start: "apiVersion: v1\nkind: Thing\nmetadata: {name: marker}\ndata: ",
    levels: 1,
};

const HELMFILE: Reader = Reader {
    arguments: &["helmfile", "-f", "0/file.yaml", "list"],
    start: "releases: [{name: marker, chart: ./chart}]\nvalues:\n- data: ",
    levels: 3,
};

const READERS: [Reader; 3] = [CLUSTERFILE, KUSTOMIZATION, HELMFILE];
const FILE: &str = "0/file.yaml";

impl Reader {
    fn with_file(&self, text: impl AsRef<[u8]>) -> Operator {
        let operator = Operator::new();
        operator.write("0/kustomization.yaml", "resources: [file.yaml]");
        operator.write(FILE, text);
        operator
    }

    fn with_data(&self, data: &str) -> Operator {
        self.with_file([self.start, data, "\n"].concat())
    }
}

impl Limit {
    /// `sized` writes files with so many of what is limited. Gives what is printed at the limit.
    fn holds(&self, arguments: &[&str], sized: impl Fn(usize) -> Operator) -> String {
        let (past, raised) = (sized(self.value + 1), (self.setting, (self.value * 2).to_string()));
        self.refuses(arguments, &past);
        works(arguments, &past, &[raised]);
        works(arguments, &sized(self.value), &[])
    }

    fn refuses(&self, arguments: &[&str], operator: &Operator) {
        let Outcome { code, stdout, stderr } = operator.try_run_capped(TO_REFUSE, &[], arguments);
        assert_eq!((code, stdout.len()), (Some(1), 0), "{arguments:?}: {stderr:.2000}");
        let names_it = stderr.contains(self.setting) && stderr.contains(&self.value.to_string());
        assert!(names_it && stderr.len() < 16_000, "{arguments:?}: {stderr:.2000}");
    }
}

fn works(arguments: &[&str], operator: &Operator, settings: &[(&str, String)]) -> String {
    let Outcome { code, stdout, stderr } = operator.try_run_capped(TO_WORK, settings, arguments);
    assert_eq!(code, Some(0), "{arguments:?} with {settings:?}: {stderr:.2000}");
    assert!(stdout.contains("marker"), "{arguments:?}: {stdout:.2000}");
    stdout
}

#[test]
fn a_file_may_have_64_mebibytes() {
    for reader in READERS {
        BYTES.holds(reader.arguments, |bytes| {
            reader.with_data(&"x".repeat(bytes - reader.start.len() - 1))
        });
        let larger_than_the_cap = reader.with_data("x");
        let file = File::options().write(true).open(larger_than_the_cap.path(FILE)).unwrap();
        file.set_len(8 << 30).unwrap();
        BYTES.refuses(reader.arguments, &larger_than_the_cap);
    }
}

#[test]
fn data_may_nest_256_levels() {
    for reader in READERS {
        let nested = |levels: usize| {
            let own = levels - reader.levels;
            reader.with_data(&["[".repeat(own), "]".repeat(own)].concat())
        };
        NESTING.holds(reader.arguments, nested);
        NESTING.refuses(reader.arguments, &nested(1_000_000));
        NESTING.refuses(
            reader.arguments,
            &reader.with_data(&format!("\n    {}", "- ".repeat(1_000_000))),
        );
    }
}

#[test]
fn aliases_may_expand_to_5_million_nodes() {
    for reader in READERS {
        // The rest of the file counts too, and so does a kustomization.
        let with_room = |nodes| if nodes == NODES.value { nodes - 10_000 } else { nodes };
        NODES.holds(reader.arguments, |nodes| reader.with_data(&aliased(with_room(nodes))));
        let doubled = |level| format!("&a{} [*a{level}, *a{level}]", level + 1);
        let bomb = format!("[&a0 x, {}]", (0..100).map(doubled).collect::<Vec<_>>().join(", "));
        NODES.refuses(reader.arguments, &reader.with_data(&bomb));
    }
}

/// A short list that expands to so many nodes, itself included.
fn aliased(nodes: usize) -> String {
    const ROW: usize = 2000;
    let (rows, single) = ((nodes - 1) / ROW, (nodes - 1) % ROW);
    format!(
        "[&row [{}], {}{}]",
        "x,".repeat(ROW - 1),
        "*row,".repeat(rows - 1),
        "x,".repeat(single)
    )
}

#[test]
fn files_may_include_each_other_100_levels_deep() {
    for (reader, file, link) in [
        (CLUSTERFILE, "file.yaml", "bases: [../NEXT/file.yaml]"),
        (CLUSTERFILE, "file.yaml", "clusterfiles: [../NEXT/file.yaml]"),
        (KUSTOMIZATION, "kustomization.yaml", "resources: [../NEXT]"),
        (HELMFILE, "file.yaml", "helmfiles: [../NEXT/file.yaml]"),
    ] {
        INCLUDES.holds(reader.arguments, |levels| {
            let operator = Operator::new();
            for level in 0..levels {
                let text = link.replace("NEXT", &(level + 1).to_string());
                operator.write(&format!("{level}/{file}"), text);
            }
            operator.write(&format!("{levels}/kustomization.yaml"), "resources: [file.yaml]");
            operator.write(&format!("{levels}/file.yaml"), [reader.start, "x"].concat());
            operator
        });
    }
}

#[test]
fn a_cluster_may_have_5000_hosts() {
    let with_hosts = |ips: &str| {
        let spec = format!("spec: {{hosts: [{{roles: [node], ips: [{ips}]}}]}}");
        CLUSTERFILE.with_file(CLUSTERFILE.start.replace("spec: {}", &spec))
    };
    let address = |number: usize| Ipv4Addr::from_bits((127 << 24) + number as u32).to_string();
    let as_range = |hosts| with_hosts(&format!("{}-{}", address(1), address(hosts)));
    let one_by_one = |hosts| with_hosts(&(1..=hosts).map(address).collect::<Vec<_>>().join(","));
    for printed in [
        HOSTS.holds(CLUSTERFILE.arguments, as_range),
        HOSTS.holds(CLUSTERFILE.arguments, one_by_one),
    ] {
        assert_eq!(printed.matches("127.0.").count(), HOSTS.value);
    }
    HOSTS.refuses(CLUSTERFILE.arguments, &with_hosts("127.0.0.0/8"));
    HOSTS.refuses(&["gen", "app:1", "--nodes", "127.0.0.0/8"], &Operator::new());
}

/// Each level names the next twice, so the last file would be loaded 2^40 times.
fn doubling(file: &str, link: &str, last: &str) -> Operator {
    let operator = Operator::new();
    for level in 0..40 {
        let text = link.replace("NEXT", &format!("../{}", level + 1));
        operator.write(&format!("{level}/{file}"), text);
    }
    operator.write(&format!("40/{file}"), last);
    operator
}

#[test]
fn files_that_include_each_other_twice_are_refused_by_their_total() {
    let component = "kind: Component\ncomponents: [NEXT, NEXT]";
    for (arguments, file, link, last) in [
        (CLUSTERFILE.arguments, "file.yaml", "bases: [NEXT/file.yaml, NEXT/file.yaml]", "spec: {}"),
        (CLUSTERFILE.arguments, "file.yaml", "clusterfiles: [NEXT/*, NEXT/*]", "spec: {}"),
        (HELMFILE.arguments, "file.yaml", "helmfiles: [NEXT/*, NEXT/*]", "releases: []"),
        (KUSTOMIZATION.arguments, "kustomization.yaml", "resources: [NEXT, NEXT]", "resources: []"),
        (
            KUSTOMIZATION.arguments,
            "kustomization.yaml",
            component,
            "kind: Component\nresources: []",
        ),
    ] {
        let large = format!("{last}\n# {}", "x".repeat(1 << 19));
        // A lower limit on bytes keeps the test short.
        let settings = [(REPEATED_BYTES.setting, (2 << 20).to_string())];
        for (last, limit) in [(last, REPEATS), (&large, REPEATED_BYTES)] {
            let outcome = doubling(file, link, last).try_run_capped(TO_COUNT, &settings, arguments);
            assert_eq!(outcome.code, Some(1), "{link}: {:.2000}", outcome.stderr);
            assert!(outcome.stderr.contains(limit.setting), "{link}: {:.2000}", outcome.stderr);
        }
    }
}

#[test]
fn a_base_may_be_included_10000_times_more() {
    for reader in [CLUSTERFILE, HELMFILE] {
        let with_repeats = |repeats: usize| {
            let operator = reader.with_file(format!(
                "bases: [{}]\n---\n{}x",
                "b,".repeat(repeats + 1),
                reader.start
            ));
            operator.write("0/b", "values: []");
            operator
        };
        works(reader.arguments, &with_repeats(REPEATS.value), &[]);
        let past = with_repeats(REPEATS.value + 1);
        let refusal = past.try_run_capped(TO_COUNT, &[], reader.arguments).stderr;
        assert!(refusal.contains(REPEATS.setting), "{refusal:.2000}");
    }
}

#[test]
fn templates_that_call_each_other_twice_are_refused_by_their_total() {
    for call in [
        "{{ template `tNEXT` }}",
        "{{ include `tNEXT` . }}",
        "{{ tpl `{{ template \"tNEXT\" }}` . }}",
    ] {
        let level = |number: usize| {
            let calls = call.replace("NEXT", &(number + 1).to_string()).repeat(2);
            format!("{{{{ define `t{number}` }}}}{calls}{{{{ end }}}}")
        };
        let operator = Operator::new();
        let levels: String = (0..40).map(level).collect();
        operator.write(
            "a.gotmpl",
            levels + "{{ define `t40` }}{{ end }}\nreleases: {{ template `t0` }}",
        );
        let outcome =
            operator.try_run_capped(TO_COUNT, &[], &["helmfile", "-f", "a.gotmpl", "list"]);
        assert!(
            outcome.stderr.contains("CAULK_MAX_TEMPLATE_CALLS"),
            "{call}: {:.2000}",
            outcome.stderr
        );
    }
}
