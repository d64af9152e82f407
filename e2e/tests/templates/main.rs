//! Holds caulk's templates to Go's results, with the real `helm template` as the judge.
#![cfg(test)]

mod generated;
mod judge;
mod programs;
mod table;
