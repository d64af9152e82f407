//! Lists, which never change, and maps, which change in place.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Text, Value};

/// The type that Go declares for the items of a list or the values of a map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Element {
    #[default]
    Any,
    String,
    Int,
    List,
}

impl Element {
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::String => "string",
            Self::Int => "int",
            Self::List => "[]interface {}",
        }
    }

    /// What a map gives for a key that it lacks.
    pub(crate) fn zero(self) -> Value {
        match self {
            Self::Any => Value::Nil,
            Self::String => "".into(),
            Self::Int => 0_usize.into(),
            Self::List => List::nil(Self::Any).into(),
        }
    }
}

#[derive(Clone)]
pub struct List {
    element: Element,
    /// `None` is Go's nil slice: empty, but `null` in JSON.
    items: Option<Arc<Vec<Value>>>,
}

impl List {
    pub fn of(element: Element, items: impl IntoIterator<Item = Value>) -> Self {
        Self { element, items: Some(Arc::new(items.into_iter().collect())) }
    }

    pub fn of_strings<T: Into<Text>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::of(Element::String, items.into_iter().map(|item| Value::Text(item.into())))
    }

    pub(crate) fn nil(element: Element) -> Self {
        Self { element, items: None }
    }

    /// Where Go builds a list by appending to nil, an empty one stays nil.
    pub(crate) fn nil_if_empty(self) -> Self {
        if self.is_empty() { Self::nil(self.element) } else { self }
    }

    pub(crate) fn element(&self) -> Element {
        self.element
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.items.is_none()
    }

    fn take_if_unshared(&mut self) -> Vec<Value> {
        self.items.take().and_then(Arc::into_inner).unwrap_or_default()
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.items.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::of(Element::Any, items)
    }
}

/// Its keys are strings, in the order of their bytes.
#[derive(Clone, Default)]
pub struct Map {
    element: Element,
    entries: Arc<Mutex<BTreeMap<Text, Value>>>,
}

impl Map {
    pub fn of(element: Element, entries: impl IntoIterator<Item = (Text, Value)>) -> Self {
        Self { element, entries: Arc::new(Mutex::new(entries.into_iter().collect())) }
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.lock().get(key.as_ref()).cloned()
    }

    pub fn insert(&self, key: Text, value: Value) -> Option<Value> {
        self.lock().insert(key, value)
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.lock().remove(key.as_ref())
    }

    pub fn len(&self) -> usize {
        self.lock().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries as they are now. No lock is held meanwhile, since a map may hold itself.
    pub fn entries(&self) -> Vec<(Text, Value)> {
        self.lock().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub(crate) fn element(&self) -> Element {
        self.element
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Text, Value>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_if_unshared(&mut self) -> Vec<Value> {
        let entries = Arc::get_mut(&mut self.entries).and_then(|lock| lock.get_mut().ok());
        entries.map(|entries| mem::take(entries).into_values().collect()).unwrap_or_default()
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        Self::of(Element::Any, entries)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        drop_without_recursion(self.take_if_unshared());
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        drop_without_recursion(self.take_if_unshared());
    }
}

/// A loop in a template can nest values deeper than any stack.
fn drop_without_recursion(mut pending: Vec<Value>) {
    while let Some(mut value) = pending.pop() {
        match &mut value {
            Value::List(list) => pending.append(&mut list.take_if_unshared()),
            Value::Map(map) => pending.append(&mut map.take_if_unshared()),
            _ => {}
        }
    }
}
