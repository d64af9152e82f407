//! Keys and values in the order they were written.

use std::fmt;

use foldhash::HashMap;

use crate::Node;

/// Up to this many entries, a scan is quicker and smaller than a hash table.
const SCANNED: usize = 16;

/// Keys are scalars, known by their text. Finding, adding and removing one take constant time.
#[derive(Clone, Default)]
pub struct Mapping {
    /// A removed entry leaves a gap, so that the positions in the index stay valid.
    slots: Vec<Option<(Node, Node)>>,
    index: Option<Box<Index>>,
}

#[derive(Clone)]
struct Index(HashMap<Box<str>, usize>);

impl Index {
    #[inline(never)]
    fn position(&self, key: &str) -> Option<usize> {
        self.0.get(key).copied()
    }
}

#[inline]
fn key_text(key: &Node) -> &str {
    key.text().unwrap_or_default()
}

impl Mapping {
    #[inline]
    pub fn len(&self) -> usize {
        self.index.as_ref().map_or(self.slots.len(), |index| index.0.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.entries().map(|(key, value)| (key_text(key), value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.slots.iter_mut().flatten().map(|(key, value)| (key_text(key), value))
    }

    /// Like [`Self::iter`], with the keys as nodes that know their place.
    pub fn entries(&self) -> impl Iterator<Item = (&Node, &Node)> {
        self.slots.iter().flatten().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    #[inline]
    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    #[inline]
    pub fn entry(&self, key: &str) -> Option<(&Node, &Node)> {
        self.slots[self.position(key)?].as_ref().map(|(key, value)| (key, value))
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.entry_mut(key).map(|(_, value)| value)
    }

    /// Sets a key and gives back its old value. A new key goes last.
    pub fn insert(&mut self, key: &str, value: Node) -> Option<Node> {
        match self.get_mut(key) {
            Some(old) => Some(std::mem::replace(old, value)),
            None => {
                self.push(Node::string(key), value);
                None
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let position = self.position(key)?;
        let (_, value) = self.slots[position].take()?;
        if let Some(index) = &mut self.index {
            index.0.remove(key);
        }
        if self.index.is_none() || self.len() < self.slots.len() / 2 {
            self.slots.retain(Option::is_some);
            self.reindex();
        }
        Some(value)
    }

    /// Keeps the entries that `keep` accepts, which may also change their values.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Node) -> bool) {
        let before = self.slots.len();
        self.slots.retain_mut(|slot| {
            slot.as_mut().is_some_and(|(key, value)| keep(key_text(key), value))
        });
        if self.slots.len() != before {
            self.reindex();
        }
    }

    #[inline]
    pub(crate) fn entry_mut(&mut self, key: &str) -> Option<&mut (Node, Node)> {
        let position = self.position(key)?;
        self.slots[position].as_mut()
    }

    /// Adds a scalar key that is not yet present.
    pub(crate) fn push(&mut self, key: Node, value: Node) {
        if let Some(index) = &mut self.index {
            index.0.insert(key_text(&key).into(), self.slots.len());
        }
        if self.slots.len() < SCANNED {
            // Most mappings get one more key at most, and fresh memory costs more than a copy.
            self.slots.reserve_exact(1);
        }
        self.slots.push(Some((key, value)));
        if self.index.is_none() && self.slots.len() > SCANNED {
            self.reindex();
        }
    }

    /// Moves the entries to a mapping of just their size. This one keeps its room, for reuse.
    pub(crate) fn take_fitted(&mut self) -> Self {
        let mut slots = Vec::with_capacity(self.slots.len());
        slots.append(&mut self.slots);
        Self { slots, index: self.index.take() }
    }

    /// Rebuilds the index. The slots must have no gaps.
    fn reindex(&mut self) {
        self.index = (self.slots.len() > SCANNED)
            .then(|| Box::new(Index(self.keys().map(Box::from).zip(0..).collect())));
    }

    /// Where this is inlined with a literal key, the texts are compared without a call.
    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        let has_key = |slot: &Option<(Node, Node)>| {
            slot.as_ref().is_some_and(|(candidate, _)| candidate.text() == Some(key))
        };
        match &self.index {
            Some(index) => index.position(key),
            None => self.slots.iter().position(has_key),
        }
    }
}

impl<'a> IntoIterator for &'a Mapping {
    type Item = (&'a str, &'a Node);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl PartialEq for Mapping {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl fmt::Debug for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.entries()).finish()
    }
}
