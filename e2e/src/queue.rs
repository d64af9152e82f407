//! Lets tests use something one at a time, in the order of their names.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    waiting: BTreeSet<String>,
    is_taken: bool,
}

/// A place in a [`Queue`], which is given up when this is dropped. Unlike the guard of a mutex, it
/// may outlive its thread.
pub(crate) struct Ticket {
    queue: &'static Queue,
    test: String,
    has_turn: bool,
}

impl Queue {
    pub(crate) const fn new() -> Self {
        let state = State { waiting: BTreeSet::new(), is_taken: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(crate) fn join(&'static self) -> Ticket {
        // The test harness names each thread after its test.
        let thread = thread::current();
        let test = format!("{} {:?}", thread.name().unwrap_or_default(), thread.id());
        self.lock().waiting.insert(test.clone());
        Ticket { queue: self, test, has_turn: false }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ticket {
    pub(crate) fn wait_for_turn(mut self) -> Self {
        let must_wait =
            |state: &mut State| state.is_taken || state.waiting.first() != Some(&self.test);
        let state = self.queue.changed.wait_while(self.queue.lock(), must_wait);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.waiting.remove(&self.test);
        state.is_taken = true;
        self.has_turn = true;
        self
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        if self.has_turn {
            state.is_taken = false;
        } else {
            state.waiting.remove(&self.test);
        }
        self.queue.changed.notify_all();
    }
}
