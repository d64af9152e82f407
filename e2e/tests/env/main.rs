//! Each image has its own env and command, and they reach a host as they were typed.

mod commands;
mod delivery;
mod expansion;
mod layers;
mod logs;
mod placement;
mod property;
mod remembered;
mod secrets;
