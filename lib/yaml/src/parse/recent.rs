//! Lets equal scalars share their text.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

const SLOTS: usize = 256;
/// Longer texts seldom repeat.
const LONGEST: usize = 32;

/// The latest text for each hash. Keys repeat all through a file, and a few shared ones stay in
/// the processor's cache where a copy for each mapping would not.
pub(super) struct Recent(Box<[Option<Arc<str>>; SLOTS]>);

impl Default for Recent {
    fn default() -> Self {
        Self(Box::new([const { None }; SLOTS]))
    }
}

impl Recent {
    pub(super) fn share(&mut self, text: &str) -> Arc<str> {
        if text.len() > LONGEST {
            return text.into();
        }
        match &mut self.0[FixedState::default().hash_one(text) as usize % SLOTS] {
            Some(known) if **known == *text => Arc::clone(known),
            slot => Arc::clone(slot.insert(text.into())),
        }
    }
}
