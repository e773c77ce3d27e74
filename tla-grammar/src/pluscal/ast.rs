//! An algorithm, the same for both syntaxes, with its macros expanded.

use super::text::Text;
use crate::Span;

#[derive(Clone, Copy)]
pub struct Word<'t> {
    pub text: &'t str,
    pub span: Span,
}

pub struct Algorithm<'t> {
    pub name: Word<'t>,
    /// `--fair algorithm`
    pub fair: bool,
    pub variables: Vec<Binding<'t>>,
    pub definitions: Option<Text<'t>>,
    /// The procedures, then the processes or the main body.
    pub routines: Vec<Routine<'t>>,
    /// The offset just past the algorithm.
    pub end: u32,
}

/// `x`, `x = e` or `x \in S`: a variable, a parameter, a process's identity or a part of a `with`.
#[derive(Clone)]
pub struct Binding<'t> {
    pub name: Word<'t>,
    /// Written with `\in`.
    pub any_of: bool,
    pub value: Option<Text<'t>>,
}

/// A procedure, a process or the body of an algorithm without processes.
pub struct Routine<'t> {
    pub name: Word<'t>,
    pub kind: Kind<'t>,
    pub parameters: Vec<Binding<'t>>,
    pub variables: Vec<Binding<'t>>,
    /// Never empty, like every list of statements but an absent `else`.
    pub body: Vec<Statement<'t>>,
}

pub enum Kind<'t> {
    Procedure,
    Process { identity: Text<'t>, many: bool, fairness: Option<Fairness> },
    Main,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fairness {
    Weak,
    Strong,
}

#[derive(Clone)]
pub struct Label {
    pub name: String,
    pub span: Span,
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// `label:+`
    Stronger,
    /// `label:-`
    Unfair,
}

#[derive(Clone)]
pub struct Statement<'t> {
    pub label: Option<Label>,
    pub action: Action<'t>,
    /// All of a simple statement; the keyword of a compound one.
    pub span: Span,
}

#[derive(Clone)]
pub enum Action<'t> {
    /// `x := a || y[i] := b`
    Assign(Vec<Assignment<'t>>),
    If(Text<'t>, [Vec<Statement<'t>>; 2]),
    Either(Vec<Vec<Statement<'t>>>),
    While(Text<'t>, Vec<Statement<'t>>),
    With(Vec<Binding<'t>>, Vec<Statement<'t>>),
    Await(Text<'t>),
    Print(Text<'t>),
    /// With the place of the macro call that the assertion came from.
    Assert(Text<'t>, Option<Span>),
    Skip,
    Call(Word<'t>, Vec<Text<'t>>, AfterCall<'t>),
    Return,
    Goto(Word<'t>),
}

/// A `return` or `goto` directly after a call belongs to the same step.
#[derive(Clone, Copy)]
pub enum AfterCall<'t> {
    Continue,
    Return,
    Goto(Word<'t>),
}

#[derive(Clone)]
pub struct Assignment<'t> {
    pub variable: Word<'t>,
    /// `[i].field`, in pieces if a macro argument gave the first ones.
    pub path: Vec<Text<'t>>,
    pub value: Text<'t>,
}

impl<'t> Action<'t> {
    /// The lists of statements directly inside this one.
    pub fn branches(&self) -> &[Vec<Statement<'t>>] {
        match self {
            Action::If(_, branches) => branches,
            Action::Either(branches) => branches,
            Action::While(_, body) | Action::With(_, body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    pub fn branches_mut(&mut self) -> &mut [Vec<Statement<'t>>] {
        match self {
            Action::If(_, branches) => branches,
            Action::Either(branches) => branches,
            Action::While(_, body) | Action::With(_, body) => std::slice::from_mut(body),
            _ => &mut [],
        }
    }

    /// Its own expressions, without those of its branches.
    pub fn texts_mut(&mut self) -> Vec<&mut Text<'t>> {
        match self {
            Action::Assign(all) => all.iter_mut().flat_map(|one| one.path.iter_mut().chain([&mut one.value])).collect(),
            Action::If(text, _)
            | Action::While(text, _)
            | Action::Await(text)
            | Action::Print(text)
            | Action::Assert(text, _) => vec![text],
            Action::With(bindings, _) => bindings.iter_mut().filter_map(|binding| binding.value.as_mut()).collect(),
            Action::Call(_, arguments, _) => arguments.iter_mut().collect(),
            Action::Either(_) | Action::Skip | Action::Return | Action::Goto(_) => Vec::new(),
        }
    }

    pub fn goto_target(&self) -> Option<Word<'t>> {
        match self {
            Action::Goto(target) | Action::Call(_, _, AfterCall::Goto(target)) => Some(*target),
            _ => None,
        }
    }

    /// Does it choose the next label itself?
    pub fn is_jump(&self) -> bool {
        matches!(self, Action::Call(..) | Action::Return | Action::Goto(_))
    }
}

impl<'t> Routine<'t> {
    pub fn is_procedure(&self) -> bool {
        matches!(self.kind, Kind::Procedure)
    }

    pub fn locals(&self) -> impl Iterator<Item = &Binding<'t>> {
        self.parameters.iter().chain(&self.variables)
    }

    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        walk(&self.body).filter_map(|statement| statement.label.as_ref())
    }
}

/// The statements and all those inside them, in the order in which they were written.
pub fn walk<'a, 't>(statements: &'a [Statement<'t>]) -> impl Iterator<Item = &'a Statement<'t>> {
    let mut pending: Vec<_> = statements.iter().rev().collect();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(next.action.branches().iter().flatten().rev());
        Some(next)
    })
}
