//! One line that says what a master keeps, so that looking costs no more than logging in.

use std::fmt;

use caulk_spec::record::RunId;

const VERSION: &str = "1";
const NONE: &str = "-";

/// Written `VERSION RUN RECORD IMAGES`. Later versions keep the second word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) run: RunId,
    /// A hash of the record, once the run has ended.
    pub(super) record: Option<String>,
    /// A hash of the list of images.
    pub(super) images: Option<String>,
}

impl Stamp {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let version = words.next()?;
        let run = words.next()?.parse().ok()?;
        let mut hash =
            || words.next().filter(|it| version == VERSION && *it != NONE).map(Into::into);
        Some(Self { run, record: hash(), images: hash() })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [record, images] = [&self.record, &self.images].map(|it| it.as_deref().unwrap_or(NONE));
        write!(f, "{VERSION} {} {record} {images}", self.run)
    }
}
