use caulk_base::Limits;
use caulk_template::Options;

use crate::{attempt, failure, text};

fn with(setting: &str, value: &str) -> Options {
    let limits = Limits::from_settings(|name| (name == setting).then(|| value.to_owned()));
    Options { limits: limits.unwrap(), ..Options::default() }
}

fn assert_refused(setting: &str, value: &str, templates: &[&str]) {
    for template in templates {
        let message = attempt(template, &with(setting, value)).expect_err(template).to_string();
        assert!(message.starts_with("t.tmpl:1:") && message.contains(setting), "{message}");
    }
}

#[test]
fn every_way_down_is_bounded_and_fits_the_stack() {
    let nested = |opening: &str, closing: &str, levels| {
        opening.repeat(levels) + "1" + &closing.repeat(levels)
    };
    let shapes = |levels| {
        [
            nested("{{ if 1 }}", "{{ end }}", levels),
            nested("{{ range 1 }}", "{{ end }}", levels),
            format!("{{{{ {} }}}}", nested("or 0 (", ")", levels)),
            format!("{{{{ {} }}}}", nested("int (", ")", levels)),
            format!(
                "{{{{ define `a` }}}}{{{{ with . }}}}{{{{ template `a` sub . 1 }}}}{{{{ else }}}}1{{{{ end }}}}{{{{ end }}}}{{{{ template `a` {} }}}}",
                levels / 2 - 1
            ),
        ]
    };
    for (fits, too_deep) in shapes(1_998).iter().zip(shapes(4_000)) {
        assert_eq!(text(fits), "1");
        assert!(failure(&too_deep).contains("CAULK_MAX_TEMPLATE_DEPTH"));
        assert_eq!(attempt(&too_deep, &with("CAULK_MAX_TEMPLATE_DEPTH", "5000")).unwrap(), "1");
    }
}

#[test]
fn a_long_chain_is_not_a_deep_one() {
    let branches = "{{ else if 0 }}".repeat(10_000);
    assert_eq!(text(&format!("{{{{ if 0 }}}}{branches}{{{{ else }}}}a{{{{ end }}}}")), "a");
    assert_eq!(text(&format!("{{{{ 0 {} }}}}", "| add1 ".repeat(10_000))), "10000");
}

#[test]
fn text_is_refused_before_it_is_made() {
    let templates = [
        "{{ range 1000000000000 }}0123456789{{ end }}",
        "{{ $s := `a` }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}",
        "{{ $_ := repeat 1000000000000 `a` }}",
        "{{ $_ := indent 1000000000000 `a` }}",
        "{{ $_ := randAlpha 1000000000000 }}",
        "{{ $s := repeat 99999 `a` }}{{ $_ := replace `a` $s $s }}",
        "{{ $s := repeat 99999 `a` }}{{ $_ := regexReplaceAll `a` $s $s }}",
        "{{ $s := repeat 99999 `a` }}{{ $_ := regexReplaceAll `a+` $s (repeat 49999 `$0`) }}",
        "{{ $s := repeat 99999 `a` }}{{ $_ := wrapWith 1 $s $s }}",
        "{{ $_ := join (repeat 99999 `a`) (until 40000) }}",
        "{{ $_ := printf `%999999d` (until 40000) }}",
    ];
    assert_refused("CAULK_MAX_TEMPLATE_BYTES", "100000", &templates);
}

#[test]
fn work_without_output_is_bounded() {
    let templates = [
        "{{ range 1000000000000 }}{{ end }}",
        "{{ define `a` }}{{ with . }}{{ range 2 }}{{ template `a` sub $ 1 }}{{ end }}{{ end }}{{ end }}{{ template `a` 99 }}",
        "{{ $l := until 99999 }}{{ range 999 }}{{ $l = append $l 1 }}{{ end }}",
        "{{ $s := repeat 999999 `a` }}{{ range 999 }}{{ $_ := contains `b` $s }}{{ end }}",
    ];
    assert_refused("CAULK_MAX_TEMPLATE_STEPS", "100000", &templates);
}

#[test]
fn values_that_are_huge_deep_or_circular_are_not_walked() {
    let walks = [
        "$v",
        "toYaml $v",
        "toToml $v",
        "deepCopy $v",
        "deepEqual $v $v",
        "dict $v 1",
        "uniq (list $v)",
    ];
    let makers = [
        ("CAULK_MAX_NODES", "10000", "{{ $v := 1 }}{{ range 99 }}{{ $v = list $v $v }}{{ end }}"),
        ("CAULK_MAX_NESTING", "256", "{{ $v := dict }}{{ $_ := set $v `self` $v }}"),
        ("CAULK_MAX_NESTING", "256", "{{ $v := 1 }}{{ range 999 }}{{ $v = dict 1 $v }}{{ end }}"),
    ];
    for (setting, value, maker) in makers {
        for walk in walks {
            assert_refused(setting, value, &[&format!("{maker}{{{{ {walk} }}}}")]);
        }
    }
    let circular = "{{ $v := dict }}{{ $_ := set $v `self` $v }}{{ $_ := merge $v $v }}";
    assert_refused("CAULK_MAX_NESTING", "256", &[circular, "{{ fromYaml (repeat 999 `[`) }}"]);
    assert_refused(
        "CAULK_MAX_NODES",
        "10000",
        &["{{ until 1000000000000 }}", "{{ seq 1000000000000 }}"],
    );
}

#[test]
fn a_value_deeper_than_the_stack_is_freed() {
    let template = "{{ $v := 1 }}{{ range 30000 }}{{ $v = list (dict 1 $v) }}{{ end }}{{ len $v }}";
    assert_eq!(attempt(template, &with("CAULK_MAX_TEMPLATE_DEPTH", "9")).unwrap(), "1");
}
