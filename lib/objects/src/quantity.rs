//! Kubernetes' quantities, which the API server writes in a form of its own: `0.5` becomes `500m`.

use serde_json::Value;

const DECIMAL: [(&str, i32); 9] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

pub fn are_equal(one: &Value, other: &Value) -> bool {
    amount(one).zip(amount(other)).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
}

fn amount(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let binary = BINARY.into_iter().zip(1..).map(|(suffix, power)| (suffix, 1024_f64.powi(power)));
    let decimal = DECIMAL.into_iter().map(|(suffix, power)| (suffix, 10_f64.powi(power)));
    let mut scales = binary.chain(decimal).chain([("", 1.0)]);
    scales.find_map(|(suffix, scale)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * scale))
}
