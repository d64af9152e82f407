//! The places in a shell line where a reference must give its value exactly.

/// A line that prints a value, and what it must print, with `@` for the value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place(&'static str, &'static str);

#[rustfmt::skip]
pub(super) const PLACES: &[Place] = &[
    // Quoted.
    Place(r#"show "$(V)""#, "[@]"),
    Place(r#"show '$(V)'"#, "[@]"),
    Place(r#"show "a $(V) b" 'c $(V) d'"#, "[a @ b][c @ d]"),
    Place(r#"show "it's $(V)'" 'say "$(V)"'"#, r#"[it's @'][say "@"]"#),
    Place(r#"show "\"$(V)\"" "\\$(V)" '\$(V)\'"#, r#"["@"][\@][\@\]"#),
    Place(r#"show "$$$(V)" "$$(V)$(V)""#, "[$@][$(V)@]"),
    // Part of a word.
    Place(r#"show --flag=$(V) $(V)/end"#, "[--flag=@][@/end]"),
    Place(r#"show $(V)$(V) ""$(V) $(V)''"#, "[@@][@][@]"),
    Place(r#"show \'$(V)\' \"$(V)\" \#$(V) a#$(V)"#, r#"['@']["@"][#@][a#@]"#),
    Place("show \\\n  a\\\n$(V)", "[a@]"),
    // Variables.
    Place(r#"show "$V" "${V}""#, "[@][@]"),
    Place(r#"x=$(V); export y=$(V); show "$x" "$y""#, "[@][@]"),
    Place(r#"show "${UNSET:-$(V)}" ${UNSET:-"$(V)"} ${UNSET:-a'$(V)'}"#, "[@][@][a@]"),
    Place(r#"show "${UNSET:-"$(V)"}" "${UNSET:-'$(V)'}""#, "[@]['@']"),
    // Patterns.
    Place(r#"x=$V-end; show "${x#"$(V)"}" "${x%$(V)-end}""#, "[-end][]"),
    Place(r#"case "a$V" in b) ;; a$(V)) show "$(V)" ;; esac"#, "[@]"),
    // Substituted commands. The brackets keep a final newline.
    Place(r#"show "$(show "$(V)" '$(V)' a$(V))""#, "[[@][@][a@]]"),
    Place(r#"x=`show "$(V)" '$(V)' a$(V)`; show "$x""#, "[[@][@][a@]]"),
    Place(r#"show "$(case a in a) show '$(V)' ;; esac) '$(V)'""#, "[[@] '@']"),
    // Compound commands.
    Place(r#"f() { show "$1" '$(V)'; }; (f "$(V)") | cat"#, "[@][@]"),
    Place(r#"for x in "$(V)" a$(V); do if [ "a$x" ]; then show "$x"; fi; done"#, "[@][a@]"),
    Place("show a # it's $(V)\nshow '$(V)'", "[a][@]"),
    // Here-documents.
    Place("cat <<EOF\n$(V)\n'$(V)' \"$(V)\"\nEOF", "@\n'@' \"@\"\n"),
    Place("cat <<'EOF'; show '$(V)'\n$(V)\n$HOME \\ ` $(V)\nEOF", "@\n$HOME \\ ` @\n[@]"),
    Place("cat <<-EOF\n\t$(V)\n\tEOF", "@\n"),
];

/// Defines `show`, which prints each of its arguments in brackets.
pub(super) const SHOW: &str = r#"show() { for word; do printf '[%s]' "$word"; done; }"#;

impl Place {
    /// The line, for a value that is held by `key`.
    pub(super) fn line(self, key: &str) -> String {
        self.0.replace('V', key)
    }

    pub(super) fn output(self, key: &str, value: &str) -> String {
        self.1.replace('V', key).replace('@', value)
    }
}
