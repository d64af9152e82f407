//! The listeners and backends that are in force.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use crate::backend::Backend;
use crate::listener::Listener;
use crate::settings::{Check, Settings};
use crate::{Event, OnEvent};

pub(crate) struct Table {
    listeners: BTreeMap<SocketAddr, Listener>,
    /// Listeners share their backends, so that each is checked only once.
    backends: BTreeMap<(SocketAddr, Check), Arc<Backend>>,
    events: OnEvent,
}

impl Table {
    pub(crate) fn new(events: OnEvent) -> Self {
        Self { listeners: BTreeMap::new(), backends: BTreeMap::new(), events }
    }

    pub(crate) fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.listeners.values()
    }

    /// Applies new settings. Listeners and backends that remain keep their sockets, health and
    /// connections.
    pub(crate) fn apply(&mut self, settings: &Settings) {
        let mut old_listeners = std::mem::take(&mut self.listeners);
        let mut old_backends = std::mem::take(&mut self.backends);
        for route in &settings.listeners {
            let mut listener = old_listeners.remove(&route.listen).unwrap_or_default();
            let backend = |address: &SocketAddr| {
                let key = (*address, route.check);
                let new = || Backend::new(*address, route.check, Arc::clone(&self.events));
                let existing_or_new = || old_backends.remove(&key).unwrap_or_else(new);
                Arc::clone(self.backends.entry(key).or_insert_with(existing_or_new))
            };
            listener.backends = route.backends.iter().map(backend).collect();
            self.listeners.insert(route.listen, listener);
        }
        for backend in self.backends.values() {
            let ahead = |listener: &Listener| {
                let place = listener.backends.iter().position(|it| Arc::ptr_eq(it, backend))?;
                Some(listener.backends[..place].iter().map(Arc::downgrade).collect())
            };
            backend.set_preferred(self.listeners.values().filter_map(ahead).collect());
        }
        old_backends.values().for_each(|backend| backend.retire());
        for (address, listener) in old_listeners {
            drop(listener);
            (self.events)(Event::Closed(address));
        }
    }

    /// Starts the health checks and listeners that are not running. It is called repeatedly, since
    /// a port may be busy or a thread may fail to start.
    pub(crate) fn start_what_is_stopped(&mut self) {
        self.backends.values().for_each(Backend::start_checking);
        let news = self.listeners.iter_mut().filter_map(|(address, it)| it.open(*address));
        news.for_each(&*self.events);
    }
}
