//! Orders releases by their `needs`.

use std::collections::{HashMap, HashSet};

use caulk_base::{Diagnostic, Span, did_you_mean};

use super::{Needs, Result};
use crate::Release;

/// Each wave needs only earlier ones, so its releases can run at once.
pub type Waves = Vec<Vec<Release>>;

/// Orders the selected releases in the waves that they have among `all`.
///
/// A release therefore also waits for what it needs indirectly, through a release that is not
/// selected.
pub fn waves(all: &[Release], selected: &[Release], needs: Needs) -> Result<Waves> {
    let graph = Graph::new(all, selected)?;
    let levels = graph.levels()?;
    let mut chosen: HashSet<usize> = selected.iter().map(|it| graph.index[&it.id()]).collect();
    let mut pending: Vec<usize> =
        (0..graph.releases.len()).filter(|it| chosen.contains(it)).collect();
    while let Some(release) = pending.pop().filter(|_| needs != Needs::Skip) {
        for (position, &need) in graph.needs[release].iter().enumerate() {
            if chosen.insert(need) {
                if needs == Needs::Refuse {
                    return Err(unselected(
                        graph.releases[release],
                        position,
                        graph.releases[need],
                    ));
                }
                pending.push(need);
            }
        }
    }
    let mut waves = vec![Vec::new(); levels.iter().max().map_or(0, |deepest| deepest + 1)];
    for (_, (release, level)) in
        graph.releases.iter().zip(levels).enumerate().filter(|(at, _)| chosen.contains(at))
    {
        waves[level].push((*release).clone());
    }
    waves.retain(|wave| !wave.is_empty());
    Ok(waves)
}

/// An error for each of `releases` that is to be installed and needs one that is not.
pub(super) fn on_uninstalled(all: &[Release], releases: &Waves) -> Vec<Diagnostic> {
    let installed: HashSet<String> =
        all.iter().filter(|it| it.is_installed()).map(Release::id).collect();
    let mut faults = Vec::new();
    for release in releases.iter().flatten().filter(|it| it.is_installed()) {
        for (position, need) in release.needs.iter().enumerate() {
            if !installed.contains(need) {
                let fault = format!("{} needs {need}, which has `installed: false`", release.id());
                let fault = Diagnostic::error(fault).at(place(release, position));
                faults.push(fault.help("install it, or take it out of `needs`"));
            }
        }
    }
    faults
}

struct Graph<'a> {
    releases: Vec<&'a Release>,
    index: HashMap<String, usize>,
    needs: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    /// Releases may share an id if a selector tells them apart. The selected one then stands for all.
    fn new(all: &'a [Release], selected: &'a [Release]) -> Result<Self> {
        let mut releases = Vec::new();
        let mut index = HashMap::new();
        for release in all.iter().chain(selected) {
            let at = *index.entry(release.id()).or_insert(releases.len());
            match releases.get_mut(at) {
                Some(earlier) => *earlier = release,
                None => releases.push(release),
            }
        }
        let needs_of = |release: &&Release| {
            let find = |(position, need): (usize, &String)| {
                index.get(need).copied().ok_or_else(|| {
                    let ids: Vec<String> = all.iter().map(Release::id).collect();
                    Diagnostic::error(format!(
                        "{} needs {need}, which is not defined",
                        release.id()
                    ))
                    .at(place(release, position))
                    .help(did_you_mean(need, ids.iter().map(String::as_str)))
                })
            };
            release.needs.iter().enumerate().map(find).collect()
        };
        let needs = releases.iter().map(needs_of).collect::<Result<_>>()?;
        Ok(Self { releases, index, needs })
    }

    /// For each release, the length of the longest chain of needs below it.
    fn levels(&self) -> Result<Vec<usize>> {
        let count = self.releases.len();
        let mut dependents = vec![Vec::new(); count];
        for (release, needs) in self.needs.iter().enumerate() {
            needs.iter().for_each(|need| dependents[*need].push(release));
        }
        let mut unmet: Vec<usize> = self.needs.iter().map(Vec::len).collect();
        let mut ready: Vec<usize> = (0..count).filter(|release| unmet[*release] == 0).collect();
        let mut levels = vec![0; count];
        while let Some(release) = ready.pop() {
            for &dependent in &dependents[release] {
                levels[dependent] = levels[dependent].max(levels[release] + 1);
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    ready.push(dependent);
                }
            }
        }
        match unmet.iter().position(|count| *count > 0) {
            Some(stuck) => Err(self.cycle(stuck, &unmet)),
            None => Ok(levels),
        }
    }

    /// Reports a cycle. Each blocked release needs another blocked one, so following the needs
    /// finds it.
    fn cycle(&self, mut release: usize, unmet: &[usize]) -> Diagnostic {
        let mut path = Vec::new();
        let mut seen = HashSet::new();
        while seen.insert(release) {
            let position = self.needs[release].iter().position(|need| unmet[*need] > 0);
            path.push((release, position.unwrap_or_default()));
            release = position.map_or(release, |position| self.needs[release][position]);
        }
        let ring: Vec<_> = path.into_iter().skip_while(|(at, _)| *at != release).collect();
        let ids = ring.iter().map(|(at, _)| *at).chain([release]).map(|at| self.releases[at].id());
        let chain = ids.collect::<Vec<_>>().join(" -> ");
        Diagnostic::error(format!("releases need each other in a cycle: {chain}"))
            .at(ring.first().and_then(|(at, position)| place(self.releases[*at], *position)))
            .help("take one of these out of `needs`")
    }
}

fn unselected(release: &Release, position: usize, need: &Release) -> Diagnostic {
    Diagnostic::error(format!("{} needs {}, which is not selected", release.id(), need.id()))
        .at(place(release, position))
        .help(format!("give --include-needs, --skip-needs, or --selector name={}", need.name))
}

fn place(release: &Release, position: usize) -> Option<&Span> {
    let need = release.written.get("needs").and_then(|needs| needs.as_sequence()?.get(position));
    need.unwrap_or(&release.written).span()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// From words such as `a:b,c`, which says that a needs b and c.
    fn releases(text: &str) -> Vec<Release> {
        let release = |word: &str| {
            let mut names = word.split([':', ',']).filter(|it| !it.is_empty()).map(str::to_owned);
            Release { name: names.next().unwrap(), needs: names.collect(), ..Release::default() }
        };
        text.split_whitespace().map(release).collect()
    }

    fn order(text: &str, selected: &str, needs: Needs) -> String {
        let all = releases(text);
        let selected: Vec<Release> =
            all.iter().filter(|it| selected.contains(&it.name)).cloned().collect();
        let names = |wave: &Vec<Release>| wave.iter().map(Release::id).collect::<String>();
        waves(&all, &selected, needs).map_or_else(
            |error| error.message,
            |waves| waves.iter().map(names).collect::<Vec<_>>().join(" "),
        )
    }

    #[test]
    fn a_wave_keeps_the_order_of_the_file() {
        assert_eq!(order("a:b b:d z d c:d", "abcdz", Needs::Refuse), "zd bc a");
    }

    #[test]
    fn what_is_not_selected_is_skipped_included_or_refused() {
        assert_eq!(order("a:b b:c c d", "ac", Needs::Skip), "c a");
        assert_eq!(order("a:b b:c c d", "a", Needs::Include), "c b a");
        assert_eq!(order("a:b b:c c d", "a", Needs::Refuse), "a needs b, which is not selected");
    }

    #[test]
    fn a_cycle_is_shown_without_what_leads_to_it() {
        assert!(order("x:a a:d,b b:c c:a d", "d", Needs::Skip).ends_with(": a -> b -> c -> a"));
        assert!(order("a:a", "a", Needs::Skip).ends_with(": a -> a"));
        assert_eq!(order("a:b", "a", Needs::Skip), "a needs b, which is not defined");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_need_is_in_an_earlier_wave(edges in prop::collection::vec((0..12, 0..12), 0..30)) {
            let word = |at: i32| {
                let needs = edges.iter().filter(|(from, to)| *from == at && *to > at);
                format!("r{at}:{} ", needs.map(|(_, to)| format!("r{to},")).collect::<String>())
            };
            let all = releases(&(0..12).map(word).collect::<String>());
            let mut done = HashSet::new();
            for wave in waves(&all, &all, Needs::Refuse).unwrap() {
                prop_assert!(wave.iter().flat_map(|it| &it.needs).all(|need| done.contains(need)));
                done.extend(wave.iter().map(Release::id));
            }
            prop_assert_eq!(done.len(), all.len());
        }
    }
}
