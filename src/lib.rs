//! Model checking, inductive invariants and TLAPS proofs for TLA+ specs.
//!
//! Load a [`model::Spec`] and fix its constants in a [`model::Model`]. Then [`explore::check`] searches its states,
//! [`induct::check`] decides whether an invariant is inductive, [`infer`] finds one, and [`proof`] writes its proof.
//! They return data, run on the current rayon pool and print nothing; [`report`] turns the data into text.
//!
//! ```
//! use endive::explore::{self, Options, Verdict};
//! use endive::induct;
//! use endive::model::Model;
//!
//! let spec = r"
//!     VARIABLE x
//!     TypeOK == x \in 0..7
//!     Init == x = 0
//!     Next == x' = (x + 2) % 8
//!     NotThree == x # 3
//!     Even == x % 2 = 0";
//! let mut model = Model::from_text(spec, "INIT Init NEXT Next INVARIANT NotThree")?;
//!
//! let outcome = explore::check(&model, &Options::default());
//! assert_eq!((outcome.verdict, outcome.counts.distinct), (Verdict::Ok, 4));
//!
//! // `NotThree` holds, but a step from the unreachable `x = 1` breaks it.
//! let types = model.definition("TypeOK")?;
//! for (name, expected) in [("NotThree", induct::Verdict::Stuck), ("Even", induct::Verdict::Inductive)] {
//!     let lemma = model.definition(name)?;
//!     assert_eq!(induct::check(&model, &types, &[lemma], &Default::default())?.verdict, expected);
//! }
//! # Ok::<(), endive::diagnostic::Error>(())
//! ```

mod circuit;
pub mod cli;
pub mod diagnostic;
pub mod eval;
pub mod explore;
pub mod induct;
pub mod infer;
pub mod library;
pub mod model;
pub mod proof;
pub mod report;
pub mod value;
mod wire;
