//! Where a search keeps its states: the seen-set, the frontier and the links, and the scratch files that they spill to.
//!
//! All of it is private to one process. What outlives a process is in `checkpoint`.

mod archive;
mod budget;
mod column;
pub mod frontier;
pub mod links;
mod log;
mod memory;
pub mod probe;
pub mod rows;
mod run;
mod scratch;
pub mod seen;

pub use archive::Archive;
pub use budget::{Budget, Meter};
pub use column::Column;
pub use log::Log;
pub use run::{Extent, Run};
pub use scratch::{Scratch, ScratchFile};
