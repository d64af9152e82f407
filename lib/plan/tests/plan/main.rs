//! Planning, against images in memory and an executor that only keeps the books.

mod convergence;
mod placement;
mod world;
