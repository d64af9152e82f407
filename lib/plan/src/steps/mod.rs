//! Each kind of step: whether it is needed, and what it does.

mod app;
mod by_hand;
mod hosts;
mod image;
mod kubernetes;
mod mend;
mod progress;
mod removal;
mod repeats;
mod target;

pub(crate) use kubernetes::Course;
