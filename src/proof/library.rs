//! What tlapm's library holds, and the standard modules that it lacks.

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
    [TLAPS, FUNCTIONS, FINITE_SETS, SEQUENCES].iter().any(|list| list.split_whitespace().any(|known| known == name))
}

/// The text of a standard module that TLC has and tlapm does not.
pub(super) fn missing_module(name: &str) -> Option<(&'static str, &'static str)> {
    match name {
        "Randomization" => Some(("Randomization", include_str!("modules/Randomization.tla"))),
        "TLCExt" => Some(("TLCExt", include_str!("modules/TLCExt.tla"))),
        _ => None,
    }
}
