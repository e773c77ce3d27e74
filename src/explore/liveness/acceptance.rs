//! What a cycle must be like: a condition on the *marks* that its steps carry.
//!
//! This is an Emerson-Lei condition. Weak fairness is `Often`; strong fairness is `Rarely(enabled)` or `Often(step)`.

use super::bits::Bits;
use crate::value::deeper;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Acceptance {
    /// Some step of the cycle has this mark.
    Often(usize),
    /// No step of the cycle has this mark.
    Rarely(usize),
    All(Vec<Acceptance>),
    Any(Vec<Acceptance>),
}

use Acceptance::{All, Any, Often, Rarely};

impl Acceptance {
    /// Is a cycle with exactly these marks accepted?
    pub fn accepts(&self, marks: &Bits) -> bool {
        match self {
            Often(mark) => marks.contains(*mark),
            Rarely(mark) => !marks.contains(*mark),
            All(parts) => deeper(|| parts.iter().all(|part| part.accepts(marks))),
            Any(parts) => deeper(|| parts.iter().any(|part| part.accepts(marks))),
        }
    }

    /// The condition with some of its leaves decided. True is `All` of nothing, and false is `Any` of nothing.
    pub fn assuming(&self, decide: &impl Fn(&Acceptance) -> Option<bool>) -> Acceptance {
        let constant = |truth| if truth { All(Vec::new()) } else { Any(Vec::new()) };
        let (All(parts) | Any(parts)) = self else { return decide(self).map_or_else(|| self.clone(), constant) };
        let all = matches!(self, All(_));
        let mut left = Vec::new();
        for part in parts {
            match (deeper(|| part.assuming(decide)), all) {
                (All(inner), true) | (Any(inner), false) => left.extend(inner),
                (part, _) if part == constant(!all) => return part,
                (part, _) => left.push(part),
            }
        }
        match left.len() {
            1 => left.remove(0),
            _ if all => All(left),
            _ => Any(left),
        }
    }

    /// The condition for cycles that have no marks but these.
    pub fn within(&self, marks: &Bits) -> Acceptance {
        self.assuming(&|leaf| match *leaf {
            Often(mark) | Rarely(mark) if !marks.contains(mark) => Some(*leaf == Rarely(mark)),
            _ => None,
        })
    }

    /// Marks that no accepted cycle has.
    pub fn forbidden(&self) -> Bits {
        match self {
            Rarely(mark) => Bits::from_iter([*mark]),
            All(parts) => parts.iter().fold(Bits::default(), |marks, part| marks.union(&part.forbidden())),
            Often(_) | Any(_) => Bits::default(),
        }
    }

    /// A mark whose absence would help, in a part that a cycle with all of `marks` fails.
    pub fn obstacle(&self, marks: &Bits) -> Option<usize> {
        match self {
            _ if self.accepts(marks) => None,
            Rarely(mark) => Some(*mark),
            Often(_) => None,
            All(parts) | Any(parts) => deeper(|| parts.iter().find_map(|part| part.obstacle(marks))),
        }
    }

    /// Given accepted `marks`, some of them that are enough: every set between the two is accepted too.
    pub fn needed(&self, marks: &Bits) -> Bits {
        deeper(|| match self {
            Often(mark) => Bits::from_iter([*mark]),
            Rarely(_) => Bits::default(),
            All(parts) => parts.iter().fold(Bits::default(), |needed, part| needed.union(&part.needed(marks))),
            Any(parts) => {
                let ways = parts.iter().filter(|part| part.accepts(marks)).map(|part| part.needed(marks));
                ways.min_by_key(|needed| needed.iter().count()).unwrap_or_default()
            }
        })
    }
}
