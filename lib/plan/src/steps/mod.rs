//! Each kind of step: whether it is needed, and what it does.

mod app;
mod hosts;
mod image;
mod kubernetes;
mod progress;
mod removal;
mod target;

pub(crate) use kubernetes::Course;
