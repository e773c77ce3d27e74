//! What tlapm's library holds, the standard modules that it lacks, and the modules that it needs help to load.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use tla_grammar::ast::{Expr, ExprKind, Unit};

use crate::diagnostic::Sources;
use crate::model::Spec;

/// A module of tlapm's library that a proof may extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Library {
    Tlaps,
    FiniteSets,
    Sequences,
}

const TLAPS: &str = "SimpleArithmetic SMT SMTT CVC3 CVC3T CVC4 CVC4T Yices YicesT veriT veriTT Zipper ZipperT Z3 Z3T \
    Spass SpassT LS4 LS4T PTL Zenon ZenonT Isa IsaT IsaM IsaMT Auto Force Blast AutoBlast Simplification \
    SimplifyAndSolve AllProvers AllSMT AllIsa AutoUSE Lambdify LevelComparison Trivial SetExtensionality \
    NoSetContainsEverything";
const FUNCTIONS: &str = "Restrict RestrictDomain RestrictValues IsRestriction Range Pointwise Inverse AntiFunction \
    IsInjective Injection Surjection Bijection ExistsInjection ExistsSurjection ExistsBijection FoldFunction \
    FoldFunctionOnSet SumFunction SumFunctionOnSet MapThenFoldSet Nat Int";
const FINITE_SETS: &str = "IsFiniteSet Cardinality FiniteSubsetsOf StrictSubsetOrdering IsTransitivelyClosedOn \
    IsWellFoundedOn SetLessThan TransitiveClosureOn OpToRel PreImage LexPairOrdering LexProductOrdering NatInduction";
const SEQUENCES: &str = "Seq Len Head Tail Append SubSeq SelectSeq EmptySeq LenProperties IsASeq SeqEqual";

impl Library {
    pub fn module(self) -> &'static str {
        match self {
            Library::Tlaps => "TLAPS",
            Library::FiniteSets => "FiniteSetTheorems",
            Library::Sequences => "SequenceTheorems",
        }
    }

    /// The names that extending the module brings in, as far as a spec is likely to use them too.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let lists: &[&str] = match self {
            Library::Tlaps => &[TLAPS],
            Library::FiniteSets => &[FUNCTIONS, FINITE_SETS],
            Library::Sequences => &[FUNCTIONS, SEQUENCES],
        };
        lists.iter().flat_map(|list| list.split_whitespace())
    }

    /// The theorems that a step cites when it cannot do without the library.
    pub fn theorems(self) -> &'static [&'static str] {
        match self {
            Library::Tlaps => &[],
            Library::FiniteSets => {
                &["FS_EmptySet", "FS_Singleton", "FS_CardinalityType", "FS_Subset", "FS_AddElement", "FS_RemoveElement"]
            }
            Library::Sequences => {
                &["EmptySeq", "LenProperties", "ElementOfSeq", "AppendProperties", "HeadTailProperties"]
            }
        }
    }
}

/// Might a library module bring in `name`?
pub(super) fn exports(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        [TLAPS, FUNCTIONS, FINITE_SETS, SEQUENCES].into_iter().flat_map(str::split_whitespace).collect()
    });
    NAMES.contains(name)
}

/// The text of a standard module that TLC has and tlapm does not.
pub(super) fn missing_module(name: &str) -> Option<(&'static str, &'static str)> {
    match name {
        "Randomization" => Some(("Randomization", include_str!("modules/Randomization.tla"))),
        "TLCExt" => Some(("TLCExt", include_str!("modules/TLCExt.tla"))),
        _ => None,
    }
}

/// The files that tlapm must be given before the proof.
///
/// It crashes on a pattern such as `<<x, y>> \in S` in a module that it finds by itself. A module with proofs of its own
/// is left out all the same: tlapm would check those too, and does not say which module an obligation is from.
pub(super) fn files_to_name(spec: &Spec, sources: &Sources) -> Vec<PathBuf> {
    let has_pattern = |expr: &Expr| match &expr.kind {
        ExprKind::Quantified(_, bounds, _) | ExprKind::Function(bounds, _) | ExprKind::SetMap(_, bounds) => {
            bounds.iter().any(|bound| bound.tuple)
        }
        ExprKind::Choose(bound, _) | ExprKind::SetFilter(bound, _) => bound.tuple,
        _ => false,
    };
    let has_obligations = |unit: &Unit| match unit {
        Unit::Theorem(theorem) => theorem.proof.is_some(),
        _ => matches!(unit, Unit::UseOrHide(_) | Unit::Module(_)),
    };
    let wanted = spec.modules().filter(|module| {
        let mut parts = module.units.iter().flat_map(Unit::expressions).flat_map(Expr::descendants);
        parts.any(has_pattern) && !module.units.iter().any(has_obligations)
    });
    wanted.map(|module| sources.get(module.span.file).path.clone()).filter(|path| path.is_file()).collect()
}
