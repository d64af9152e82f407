//! What the text of an unquoted scalar means.

/// The versions differ in whether `yes`, `no`, `on`, `off`, `y` and `n` are booleans.
///
/// Numbers are read under both as Go's YAML libraries read them, since Kubernetes and its tools
/// do: `0644` is octal, and `1_000` is a thousand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1_1,
    V1_2,
}

#[derive(Clone, Copy, Debug)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    /// Within the range of `i64` or `u64`.
    Int(i128),
    Float(f64),
    Str(&'a str),
}

impl<'a> Scalar<'a> {
    #[inline]
    pub fn resolve(text: &'a str, version: Version) -> Self {
        // No number starts with a letter, and no word with a meaning is longer than `false`.
        let is_text = text.len() > "false".len() && text.as_bytes()[0].is_ascii_alphabetic();
        if is_text { Self::Str(text) } else { Self::look_up(text, version) }
    }

    fn look_up(text: &'a str, version: Version) -> Self {
        let old = version == Version::V1_1;
        match text {
            _ if Self::spells_null(text) => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if old => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if old => Self::Bool(false),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            _ => number(text).unwrap_or(Self::Str(text)),
        }
    }

    #[inline]
    pub(crate) fn spells_null(text: &str) -> bool {
        matches!(text, "" | "~" | "null" | "Null" | "NULL")
    }
}

impl PartialEq for Scalar<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Str(a), Self::Str(b)) => a == b,
            _ => false,
        }
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).map(Scalar::Int).or_else(|| {
        // Rust would also take `-inf` and `+nan`; they are not finite.
        text.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float)
    })
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -size } else { size };
    (value >= i64::MIN.into()).then_some(value)
}

/// Whether it has the shape of a YAML 1.1 number in base 60, such as `12:30`.
pub(crate) fn is_base_60(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let sixtieth =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|c: char| c.is_ascii_digit())
            && digits(first)
            && digits(fraction)
            && rest.split(':').all(sixtieth)
    })
}

/// Whether it starts as a YAML 1.1 date does, such as `2001-12-14`.
pub(crate) fn starts_like_date(text: &str) -> bool {
    let mut parts = text.split(['T', 't', ' ']).next().unwrap_or(text).split('-');
    let mut digits = |widths: &[usize]| {
        parts.next().is_some_and(|part| {
            widths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    digits(&[4]) && digits(&[1, 2]) && digits(&[1, 2]) && parts.next().is_none()
}
