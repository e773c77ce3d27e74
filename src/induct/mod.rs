//! Is a predicate inductive on one instance? If not, the counterexamples (CTIs); if so, which lemmas support which.
//!
//! Nothing replays an "unsatisfiable", so soundness rests on these rules:
//!
//! - The states before a step come from the type invariant alone (`types`), and the state after it is not clipped.
//! - A step that cannot be evaluated is not disabled: it counts against the type invariant.
//! - A lemma that cannot be evaluated is false.
//! - Where a type needs bounds (`space`), the verdict is `inductive` only if no behaviour leaves them (`verdict`).
//! - Whatever had to be sampled (`sampler`), or depends on more than the state, makes the verdict `likely`.

mod blame;
mod checker;
mod encoding;
mod guess;
pub mod instances;
mod orbits;
mod reach;
mod resize;
mod sampler;
mod sat;
mod space;
mod system;
mod transition;
mod types;
mod typing;
mod unrolling;
mod verdict;

pub use blame::Blame;
pub use checker::{Checker, LemmaId, Setup, Step};
pub use space::Bound;
pub use system::{Cti, Family, behaviour};
pub use typing::{TypeInvariant, state_predicate, type_invariant};
pub use verdict::{Counterexample, Outcome, Reach, Verdict, check, check_again, conjuncts, includes};

/// One value for each variable.
pub type State = Vec<crate::value::Value>;

#[cfg(test)]
mod tests;
