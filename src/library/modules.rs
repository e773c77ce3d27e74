//! The table of built-in modules.

pub struct Module {
    pub name: &'static str,
    pub text: &'static str,
    /// The definitions that TLC runs as Java even in a user's own copy of the module. `*` is all.
    replaced: &'static str,
    /// The parameters and bound variables of TLC's text of the module, in order. Strings that are spelled like them
    /// take their place in the order of strings.
    pub identifiers: &'static str,
}

impl Module {
    /// The names of the other modules change from release to release, so a spec may have taken any of them.
    pub fn is_standard(&self) -> bool {
        STANDARD.iter().any(|module| module.name == self.name)
    }

    pub fn replaces(&self, definition: &str) -> bool {
        self.replaced == "*" || self.replaced.split_whitespace().any(|name| name == definition)
    }
}

macro_rules! module {
    ($name:literal $(, replaced: $replaced:literal)? $(, identifiers: $identifiers:literal)?) => {
        Module {
            name: $name,
            text: include_str!(concat!("tla/", $name, ".tla")),
            replaced: concat!($($replaced)?),
            identifiers: concat!($($identifiers)?),
        }
    };
}

/// Those that come with TLC.
static STANDARD: &[Module] = &[
    module!("Naturals", replaced: "*", identifiers: "a b n"),
    module!("Integers", replaced: "*"),
    module!("Reals", identifiers: "m i r"),
    module!("Sequences", replaced: "*", identifiers: "S n s t i e m Test F"),
    module!("FiniteSets", replaced: "*", identifiers: "S seq s n T x"),
    module!("TLC", replaced: "*", identifiers: "out val v n i d e x f g S w s Op Perm p j a b"),
    module!("Randomization", replaced: "*", identifiers: "k S T n i"),
    module!("Bags", replaced: "*", identifiers: "B n S e B1 B2 d Sum f elt x y i Range r s F"),
    module!("TLCExt", replaced: "*", identifiers: "a b err exp e s key n Op val v str expression bool closure var i"),
    module!("Json", replaced: "*", identifiers: "F D d value val"),
    module!("Toolbox"),
    module!("RealTime"),
];

/// The Community Modules, and the libraries of Apalache and of the proof manager.
static OTHERS: &[Module] = &[
    module!("Folds"),
    module!("Functions", replaced: "IsInjective AntiFunction FoldFunction FoldFunctionOnSet"),
    module!("FiniteSetsExt", replaced: "Quantify kSubset FoldSet"),
    module!(
        "SequencesExt",
        replaced: "SetToSeq SetToSeqs Contains LongestCommonPrefix FoldSeq FoldLeft FoldRight FoldLeftDomain
            FoldRightDomain ReplaceFirstSubSeq ReplaceAllSubSeqs IsPrefix SelectInSeq SelectInSubSeq SelectLastInSeq
            SelectLastInSubSeq RemoveFirst RemoveFirstMatch Suffixes AllSubSeqs"
    ),
    module!("BagsExt", replaced: "FoldBag"),
    module!("Bitwise", replaced: "& | ^^ Not shiftR"),
    module!("Combinatorics", replaced: "factorial choose"),
    module!("DyadicRationals"),
    module!("Relation"),
    module!("Graphs", replaced: "SimplePath AreConnectedIn IsStronglyConnected"),
    module!("UndirectedGraphs", replaced: "SimplePath AreConnectedIn ConnectedComponents"),
    module!("Quorum"),
    module!("VectorClocks", replaced: "CausalOrder"),
    module!("SVG", replaced: "NodeOfRingNetwork NodesOfDirectedMultiGraph SVGElemToString"),
    module!("Statistics", replaced: "*"),
    module!("GraphViz", replaced: "*"),
    module!("CSV", replaced: "*"),
    module!("IOUtils", replaced: "*"),
    module!("Apalache"),
    module!("Variants"),
    module!("TLAPS"),
    module!("NaturalsInduction"),
    module!("WellFoundedInduction"),
    module!("FiniteSetTheorems"),
    module!("SequenceTheorems"),
    module!("BagsTheorems"),
    module!("FiniteSetsExtTheorems"),
    module!("FoldsTheorems"),
    module!("FunctionTheorems"),
    module!("GraphTheorems"),
    module!("QuorumTheorems"),
    module!("SequencesExtTheorems"),
];

pub fn modules() -> impl Iterator<Item = &'static Module> {
    STANDARD.iter().chain(OTHERS)
}

pub fn module(name: &str) -> Option<&'static Module> {
    modules().find(|module| module.name == name)
}

/// The first built-in module that defines a name.
pub fn home_of(name: &str) -> Option<&'static str> {
    let defines = |line: &str| {
        let Some((head, _)) = line.split_once(" ==").filter(|_| !line.starts_with([' ', '\\'])) else { return false };
        let words: Vec<_> = head.split('(').next().unwrap_or_default().split(' ').collect();
        matches!(words[..], [defined] | ["THEOREM", defined] | ["a", defined, "b"] | [defined @ "-.", _] if defined == name)
    };
    modules().find(|module| module.text.lines().any(defines)).map(|module| module.name)
}
