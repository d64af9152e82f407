//! The tables of what was done, which end a run.

use std::fmt;
use std::sync::Mutex;
use std::time::Instant;

use crate::Release;
use crate::run::{Result, lock};

const TITLES: [&str; 3] = ["UPDATED RELEASES:", "DELETED RELEASES:", "FAILED RELEASES:"];
const HEADER: [&str; 4] = ["NAME", "NAMESPACE", "CHART", "DURATION"];

pub(super) enum Done {
    Upgraded { chart: String },
    Deleted,
}

/// The rows under each of the titles.
#[derive(Default)]
pub(super) struct Summary(Mutex<[Vec<[String; 4]>; 3]>);

impl Summary {
    pub(super) fn note(&self, release: &Release, act: impl FnOnce() -> Result<Done>) -> Result<()> {
        let start = Instant::now();
        let done = act();
        let (table, chart) = match &done {
            Ok(Done::Upgraded { chart }) => (0, chart),
            Ok(Done::Deleted) => (1, &release.chart),
            Err(_) => (2, &release.chart),
        };
        let duration = format!("{}s", start.elapsed().as_secs());
        lock(&self.0)[table]
            .push([&release.name, &release.namespace, chart, &duration].map(String::clone));
        done.map(drop)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, rows) in TITLES.iter().zip(&*lock(&self.0)).filter(|(_, rows)| !rows.is_empty())
        {
            let header = HEADER.map(str::to_owned);
            let rows = || [&header].into_iter().chain(rows);
            let [a, b, c] = [0, 1, 2].map(|at| rows().map(|row| row[at].len()).max().unwrap_or(0));
            writeln!(f, "\n{title}")?;
            for [name, namespace, chart, duration] in rows() {
                writeln!(f, "{name:a$}   {namespace:b$}   {chart:c$}   {duration}")?;
            }
        }
        Ok(())
    }
}
