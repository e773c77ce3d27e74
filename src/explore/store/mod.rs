//! What a search needs to go past memory: a budget, scratch files, and the forms that data takes in them.
//!
//! All of it is private to one process. What outlives a process is in `checkpoint`.

mod archive;
mod budget;
mod column;
mod log;
mod run;
mod scratch;

pub use archive::Archive;
pub use budget::{Budget, Meter};
pub use column::Column;
pub use log::Log;
pub use run::{Extent, Run};
pub use scratch::{Scratch, ScratchFile};
