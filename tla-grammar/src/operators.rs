//! The operator symbols of TLA+: their spellings and their precedence.

/// How tightly an operator binds. Of two operators whose ranges overlap neither comes first, so they need parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precedence {
    pub low: u8,
    pub high: u8,
    /// `a + b + c` needs no parentheses, and means `(a + b) + c`.
    pub associative: bool,
}

/// The one name under which the syntax tree knows an operator symbol or a word.
pub fn canonical(spelling: &str) -> &str {
    match spelling {
        "\\land" | "∧" => "/\\",
        "\\lor" | "∨" => "\\/",
        "\\lnot" | "\\neg" | "¬" => "~",
        "\\equiv" | "≡" | "⇔" => "<=>",
        "/=" | "≠" => "#",
        "=<" | "\\leq" | "≤" => "<=",
        "\\geq" | "≥" => ">=",
        "\\union" | "∪" => "\\cup",
        "\\intersect" | "∩" => "\\cap",
        "\\circ" | "∘" => "\\o",
        "\\times" | "×" => "\\X",
        "\\mod" => "%",
        "(+)" | "⊕" => "\\oplus",
        "(-)" | "⊖" => "\\ominus",
        "(.)" | "⊙" => "\\odot",
        "(/)" | "⊘" => "\\oslash",
        "(\\X)" | "⊗" => "\\otimes",
        _ if spelling.is_ascii() => spelling,
        _ => UNICODE.iter().find(|(symbol, _)| *symbol == spelling).map_or(spelling, |(_, name)| name),
    }
}

#[rustfmt::skip]
const UNICODE: &[(&str, &str)] = &[
    ("∈", "\\in"), ("∉", "\\notin"), ("⇒", "=>"), ("⊆", "\\subseteq"), ("‥", ".."), ("□", "[]"), ("◇", "<>"),
    ("ℕ", "Nat"), ("ℤ", "Int"), ("ℝ", "Real"), ("↝", "~>"), ("⇸", "-+->"), ("÷", "\\div"), ("⋅", "\\cdot"),
    ("≈", "\\approx"), ("≔", ":="), ("≍", "\\asymp"), ("◯", "\\bigcirc"), ("⩴", "::="), ("●", "\\bullet"),
    ("≅", "\\cong"), ("≐", "\\doteq"), ("…", "..."), ("‼", "!!"), ("≫", "\\gg"), ("⫤", "=|"), ("≪", "\\ll"),
    ("⊣", "-|"), ("≺", "\\prec"), ("⪯", "\\preceq"), ("∝", "\\propto"), ("⁇", "??"), ("⊨", "|="), ("⊢", "|-"),
    ("∼", "\\sim"), ("≃", "\\simeq"), ("⊓", "\\sqcap"), ("⊔", "\\sqcup"), ("⊏", "\\sqsubset"), ("⊑", "\\sqsubseteq"),
    ("⊐", "\\sqsupset"), ("⊒", "\\sqsupseteq"), ("⋆", "\\star"), ("⊂", "\\subset"), ("≻", "\\succ"), ("⪰", "\\succeq"),
    ("⊃", "\\supset"), ("⊇", "\\supseteq"), ("⊎", "\\uplus"), ("‖", "||"), ("≀", "\\wr"), ("⁺", "^+"),
];

/// The precedence of the prefix, infix or postfix operator with this canonical name. `None` for any other name.
pub fn precedence(name: &str) -> Option<Precedence> {
    let (low, high, associative) = match name {
        "=>" => (1, 1, false),
        "<=>" | "~>" | "-+->" => (2, 2, false),
        "/\\" | "\\/" => (3, 3, true),
        "~" => (4, 4, false),
        "[]" | "<>" | "ENABLED" | "UNCHANGED" => (4, 15, false),
        "=" | "#" | "<" | ">" | "<=" | ">=" | "\\in" | "\\notin" | "\\subseteq" | "\\subset" | "\\supseteq"
        | "\\supset" | "|-" | "|=" | "-|" | "=|" | ":=" | "::=" | "\\approx" | "\\asymp" | "\\cong" | "\\doteq"
        | "\\gg" | "\\ll" | "\\prec" | "\\preceq" | "\\propto" | "\\sim" | "\\simeq" | "\\sqsubset"
        | "\\sqsubseteq" | "\\sqsupset" | "\\sqsupseteq" | "\\succ" | "\\succeq" => (5, 5, false),
        "\\cdot" => (5, 14, true),
        "@@" => (6, 6, true),
        ":>" | "<:" => (7, 7, false),
        "\\" => (8, 8, false),
        "\\cup" | "\\cap" => (8, 8, true),
        ".." | "..." => (9, 9, false),
        "!!" => (9, 13, false),
        "$" | "$$" | "??" | "##" | "\\uplus" | "\\sqcap" | "\\sqcup" => (9, 13, true),
        "\\wr" => (9, 14, false),
        "+" | "++" | "\\oplus" => (10, 10, true),
        "%" => (10, 11, false),
        "|" | "||" | "%%" => (10, 11, true),
        "SUBSET" | "UNION" | "DOMAIN" => (10, 13, false),
        "\\X" => (10, 13, true),
        "-" | "--" | "\\ominus" => (11, 11, true),
        "-." => (12, 12, false),
        "/" | "//" | "\\div" | "\\oslash" => (13, 13, false),
        "*" | "**" | "&" | "&&" | "\\o" | "\\odot" | "\\otimes" | "\\star" | "\\bigcirc" | "\\bullet" => (13, 13, true),
        "^" | "^^" => (14, 14, false),
        "'" | "^+" | "^*" | "^#" => (15, 15, false),
        _ => return None,
    };
    Some(Precedence { low, high, associative })
}
