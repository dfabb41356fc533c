//! The walk: faults, declared types, subgraphs and functions.

mod branches;
mod declared;
mod faults;
mod functions;
mod inputs;
mod loops;
