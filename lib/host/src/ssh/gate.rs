//! Limits how many logins are under way at a bastion. sshd drops new connections while more than
//! its `MaxStartups` have not logged in, and tells no one that number.

use std::sync::{Condvar, Mutex, PoisonError};

use super::client::lock;

/// sshd's default is ten.
const FIRST_LIMIT: usize = 8;

pub(super) struct Gate {
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    inside: usize,
    limit: usize,
}

pub(super) struct Turn<'a> {
    gate: &'a Gate,
    /// The limit when the turn began.
    limit: usize,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self { state: Mutex::new(State { inside: 0, limit: FIRST_LIMIT }), freed: Condvar::new() }
    }

    pub(super) fn enter(&self) -> Turn<'_> {
        Turn { gate: self, limit: self.admit() }
    }

    fn admit(&self) -> usize {
        let waited = self.freed.wait_while(lock(&self.state), |state| state.inside >= state.limit);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.inside += 1;
        state.limit
    }

    fn leave(&self, limit: usize) {
        let mut state = lock(&self.state);
        state.inside -= 1;
        state.limit = state.limit.min(limit);
        self.freed.notify_all();
    }
}

impl Turn<'_> {
    /// Halves the limit and waits for a new turn. Returns false if this login was alone already.
    pub(super) fn retry_with_fewer(&mut self) -> bool {
        if self.limit == 1 {
            return false;
        }
        self.gate.leave(self.limit / 2);
        self.limit = self.gate.admit();
        true
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.gate.leave(self.limit);
    }
}
