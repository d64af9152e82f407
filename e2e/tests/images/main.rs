//! Builds, the image store and archives, through the real binary. No host is needed.

mod apps;
mod archives;
mod copying;
mod crafted;
mod damage;
mod formats;
mod interop;
mod kubefile;
mod operator;
mod outputs;
mod platforms;
mod store;
