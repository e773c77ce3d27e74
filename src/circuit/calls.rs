//! The recursive calls that are being unrolled, and the conditions on the way to them.

use smallvec::SmallVec;

use super::{Gates, Lit, Sym};
use crate::model::ir::ExprId;

/// An expression, and the values of all that it reads.
pub(super) type Key = (ExprId, SmallVec<[Sym; 6]>);

/// The calls that are under way.
#[derive(Default)]
pub(super) struct Calls {
    pub open: Vec<Key>,
    /// The conjunction of the conditions since the outermost call began, and each that it has grown from.
    pub path: Vec<Lit>,
    /// How much deeper calls with symbolic arguments may nest, once there has been one.
    pub allowance: Option<usize>,
    pub cuts: usize,
}

impl Calls {
    /// Adds a condition to the path, unless that makes the path impossible.
    pub fn narrow(&mut self, gates: &mut Gates, condition: Lit) -> bool {
        let Some(&path) = self.path.last() else { return true };
        let narrowed = gates.and(path, condition);
        if narrowed == Lit::FALSE {
            self.cuts += 1;
            return false;
        }
        self.path.push(narrowed);
        true
    }

    pub fn widen(&mut self) {
        self.path.pop();
    }

    /// A result that left something out because of the path is right only on that path.
    pub fn path_if_cut_since(&self, cuts: usize) -> Option<Lit> {
        self.path.last().copied().filter(|_| self.cuts != cuts)
    }

    pub fn can_reuse(&mut self, cut_for: Option<Lit>) -> bool {
        self.cuts += usize::from(cut_for.is_some());
        cut_for.is_none_or(|path| self.path.contains(&path))
    }
}
