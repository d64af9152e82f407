//! Text in a POSIX shell's command line, and functions that several crates' scripts share.

/// Defines `discard` and `each_mount`, which remove files without crossing a mount point.
pub const DISCARD: &str = include_str!("scripts/discard.sh");

/// Defines `replace_file`, which replaces a file whole or not at all.
pub const REPLACE: &str = include_str!("scripts/replace.sh");

/// One word that a shell reads as exactly `text`.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Whether a shell can have a variable of this name.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether bash, dash or busybox's ash replaces or refuses a value that is given to this variable.
pub fn is_reserved(name: &str) -> bool {
    const RESERVED: &str = "_ BASH BASHOPTS BASHPID BASH_ARGC BASH_ARGV BASH_COMMAND BASH_LINENO \
        BASH_EXECUTION_STRING BASH_SOURCE BASH_SUBSHELL BASH_VERSINFO BASH_VERSION COMP_WORDBREAKS \
        DIRSTACK EPOCHREALTIME EPOCHSECONDS FUNCNAME HISTCMD IFS LINENO OLDPWD OPTERR OPTIND \
        PIPESTATUS PPID PS1 PS2 PS4 PWD RANDOM SECONDS SHELLOPTS SHLVL SRANDOM";
    RESERVED.split(' ').any(|reserved| reserved == name)
}
