"""Reads the lint levels from Cargo.toml, since no Cargo command prints them."""

_LEVELS = ['"allow"', '"warn"', '"deny"', '"forbid"']
_PREFIXES = {"[workspace.lints.clippy]": "clippy::", "[workspace.lints.rust]": ""}

def lint_flags(manifest):
    """Returns clippy's flags for the text of the workspace's manifest."""
    flags = []
    section = None
    for line in manifest.splitlines():
        line = line.partition("#")[0].strip()
        if line.startswith("["):
            section = line
        elif line and section in _PREFIXES:
            lint, _, level = line.replace(" ", "").partition("=")
            if level not in _LEVELS:
                fail('Cargo.toml: cannot read the lint `%s`; write it as name = "level"' % line)
            flags.append("--%s=%s%s" % (level.strip('"'), _PREFIXES[section], lint))
    return flags + ["--deny=warnings"]
