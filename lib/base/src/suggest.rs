//! Guesses at what a misspelt name meant.

/// The candidate that `typed` most likely stands for, if any is near enough.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 256;
    if typed.len() > LONGEST_NAME {
        return None;
    }
    let typed = typed.to_lowercase();
    let tolerance = (typed.chars().count() + 1).div_euclid(3).max(1);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// A line of help: the nearest candidate, or else the first few of them.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match (closest(typed, candidates.iter().copied()), candidates.len()) {
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, 0) => "there are none to choose from".to_owned(),
        (None, 1..=LISTED) => format!("choose from: {}", candidates.join(", ")),
        (None, _) => format!("choose from: {}, …", candidates[..LISTED].join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_recognised_and_strangers_are_not() {
        let fields = ["hosts", "image", "passwd", "env"];
        assert_eq!(closest("hots", fields), Some("hosts"));
        assert_eq!(closest("password", fields), Some("passwd"));
        assert_eq!(closest("ENV", fields), Some("env"));
        assert_eq!(did_you_mean("provider", fields), "choose from: hosts, image, passwd, env");
    }
}
