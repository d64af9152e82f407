//! Variables: an inner one hides an outer one of the same name until its block ends.

use std::collections::HashMap;

pub(crate) struct Scope<'a, T> {
    values: HashMap<&'a str, Vec<T>>,
    declared: Vec<&'a str>,
}

impl<'a, T> Scope<'a, T> {
    /// A scope that holds only `$`.
    pub(crate) fn new(root: T) -> Self {
        Self { values: HashMap::from([("$", vec![root])]), declared: vec!["$"] }
    }

    pub(crate) fn declare(&mut self, name: &'a str, value: T) {
        self.values.entry(name).or_default().push(value);
        self.declared.push(name);
    }

    pub(crate) fn get(&mut self, name: &str) -> Option<&mut T> {
        self.values.get_mut(name)?.last_mut()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.declared.iter().copied()
    }

    /// The point that [`Self::leave`] goes back to.
    pub(crate) fn enter(&self) -> usize {
        self.declared.len()
    }

    pub(crate) fn leave(&mut self, entered: usize) {
        for name in self.declared.drain(entered..) {
            self.values.get_mut(name).and_then(Vec::pop);
        }
    }
}
