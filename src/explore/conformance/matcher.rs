//! Finds the steps that agree with one line of a log, or else the conjunct that is in the way.
//!
//! It goes through an action conjunct by conjunct, as the evaluator's generator does, but the log steers it: where
//! the spec chooses an argument or a new value that the log gives, only that one is tried. So the set to choose from
//! may be huge or infinite. Every expression is left to the evaluator.
//!
//! To explain a rejection, it goes on past the conjuncts that fail, and keeps the way through with the fewest.

use ahash::AHashMap;
use itertools::Itertools;

use super::pattern::Pattern;
use super::sites::Site;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::assigning;
use crate::eval::{Action, Evaluator, PreparedAction};
use crate::explore::Stop;
use crate::fault;
use crate::library::Op;
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir};
use crate::value::{Value, deeper};

/// The most conjuncts that are looked at to explain one rejection.
const EXPLANATION_BUDGET: u64 = 1_000_000;
/// The most characters of a logged value that a message shows.
const SHOWN: usize = 160;

/// What is left to do on one way through an action.
#[derive(Clone, Copy)]
enum Todo<'a> {
    Done,
    /// The site's binders from this index, then its arguments and its body.
    Binders(usize),
    Conjuncts(&'a [ExprId], &'a Todo<'a>),
    /// The remaining elements of this `\A`.
    Instances(ExprId, &'a [Value], &'a Todo<'a>),
}

/// The way through that came closest.
pub struct NearMiss {
    failures: usize,
    passed: usize,
    /// The first thing that failed.
    pub cause: Error,
    pub state: Vec<Value>,
}

/// What outlives the lines.
pub struct Machinery {
    pub evaluator: Evaluator,
    pub generators: AHashMap<(ExprId, Env), PreparedAction>,
    pub work: u64,
}

pub struct Matcher<'a> {
    pub machinery: &'a mut Machinery,
    pub ir: &'a Ir,
    pub stop: &'a Stop,
    pub site: &'a Site,
    /// Empty for an initial state.
    pub state: &'a [Value],
    /// By variable.
    pub logged: &'a [Option<Pattern<'a>>],
    /// The action's arguments in the spec and in the log.
    pub arguments: (&'a [ExprId], &'a [Pattern<'a>]),
    pub env: Env,
    pub next: Vec<Value>,
    pub found: &'a mut dyn FnMut(&[Value]) -> Result<()>,
    /// Present only when explaining.
    pub explanation: Option<&'a mut Explanation>,
}

#[derive(Default)]
pub struct Explanation {
    pub closest: Option<NearMiss>,
    /// What has failed on the current way, each with the number of conjuncts passed before it.
    failures: Vec<(usize, Error)>,
    passed: usize,
    work: u64,
}

fn shown(pattern: &Pattern) -> String {
    let text = pattern.to_string();
    if text.len() <= SHOWN { text } else { format!("{} ...", &text[..text.floor_char_boundary(SHOWN)]) }
}

impl Matcher<'_> {
    pub fn run(&mut self) -> Result<()> {
        self.next.fill(Value::UNSET);
        self.go(Todo::Binders(0))
    }

    fn value(&mut self, expr: ExprId) -> Result<Value> {
        let (state, next) =
            if self.state.is_empty() { (&self.next[..], &[][..]) } else { (self.state, &self.next[..]) };
        self.machinery.evaluator.value(expr, &self.env, state, next)
    }

    fn holds(&mut self, expr: ExprId) -> Result<bool> {
        self.value(expr)?.as_bool().map_err(|error| error.at(self.ir.span(expr)))
    }

    fn go(&mut self, todo: Todo) -> Result<()> {
        self.machinery.work += 1;
        if self.machinery.work.is_multiple_of(1 << 14) {
            self.stop.check()?;
        }
        if let Some(explanation) = &mut self.explanation {
            explanation.work += 1;
            let is_worse = |closest: &NearMiss| closest.failures < explanation.failures.len();
            if explanation.work > EXPLANATION_BUDGET || explanation.closest.as_ref().is_some_and(is_worse) {
                return Ok(());
            }
        }
        let result = deeper(|| match todo {
            Todo::Done => self.finish(),
            Todo::Binders(index) => self.bind(index),
            Todo::Conjuncts([], rest) | Todo::Instances(_, [], rest) => self.go(*rest),
            Todo::Conjuncts([only], rest) => self.conjunct(*only, rest),
            Todo::Conjuncts([first, others @ ..], rest) => self.conjunct(*first, &Todo::Conjuncts(others, rest)),
            Todo::Instances(all, [first, others @ ..], rest) => {
                self.instance(all, *first, &Todo::Instances(all, others, rest))
            }
        });
        match (result, &mut self.explanation) {
            // Past a false guard, much cannot be evaluated.
            (Err(error), Some(_)) if error.kind != ErrorKind::Incomplete => self.fail(|_| error, Todo::Done),
            (result, _) => result,
        }
    }

    /// This way is closed. Only an explanation follows it further.
    fn fail(&mut self, cause: impl FnOnce(&mut Self) -> Error, todo: Todo) -> Result<()> {
        let Some(passed) = self.explanation.as_ref().map(|explanation| explanation.passed) else { return Ok(()) };
        let failure = (passed, cause(self));
        if let Some(explanation) = &mut self.explanation {
            explanation.failures.push(failure);
        }
        let result = self.go(todo);
        if let Some(explanation) = &mut self.explanation {
            explanation.failures.pop();
        }
        result
    }

    fn pass(&mut self, todo: Todo) -> Result<()> {
        self.explanation.iter_mut().for_each(|explanation| explanation.passed += 1);
        let result = self.go(todo);
        self.explanation.iter_mut().for_each(|explanation| explanation.passed -= 1);
        result
    }

    fn finish(&mut self) -> Result<()> {
        let open = self.next.iter().positions(|&value| value == Value::UNSET);
        let Some(explanation) = &mut self.explanation else {
            return match open.map(|variable| &self.ir.variables[variable]).next() {
                None => (self.found)(&self.next),
                Some(name) => Err(fault!("this gives `{name}` no value").at(self.ir.span(self.site.body))),
            };
        };
        // A way that ended early might have failed on each variable that it did not come to.
        let failures = explanation.failures.len() + open.count();
        if let Some((passed, cause)) = explanation.failures.first()
            && explanation.closest.as_ref().is_none_or(|old| (failures, old.passed) < (old.failures, *passed))
        {
            let closest = NearMiss { failures, passed: *passed, cause: cause.clone(), state: self.state.to_vec() };
            explanation.closest = Some(closest);
        }
        Ok(())
    }

    /// An error about `expr`, with the action that it is part of.
    fn blame(&mut self, expr: ExprId, message: String) -> Error {
        let mut error = Diagnostic::new(ErrorKind::Evaluation, message).at(self.ir.span(expr));
        if let Some((name, args)) = self.site.calls.last() {
            let args: Option<Vec<Value>> = args.iter().map(|&arg| self.value(arg).ok()).collect();
            let action = Action { name: name.clone(), args: args.unwrap_or_default(), body: expr, env: Env::new() };
            error = error.note(format!("the closest action is {}", action.label()));
        }
        error
    }

    fn bind(&mut self, index: usize) -> Result<()> {
        let (ir, (in_spec, in_log)) = (self.ir, self.arguments);
        let Some(&(local, domain)) = self.site.binders.get(index) else {
            for (&argument, logged) in in_spec.iter().zip(in_log) {
                let value = self.value(argument)?.settled()?;
                if !logged.matches(value) {
                    let message = || format!("this argument is {}, but the log has {}", value.brief(), shown(logged));
                    return self.fail(|this| this.blame(argument, message()), Todo::Done);
                }
            }
            return self.conjunct(self.site.body, &Todo::Done);
        };
        let is_local = |&arg: &ExprId| matches!(ir.expr(ir.unwrapped(arg)), Expr::Local(other) if *other == local);
        let logged = in_spec.iter().position(is_local).and_then(|position| in_log.get(position));
        let set = self.value(domain)?;
        let choices = self.choices(domain, set, logged)?;
        if choices.is_empty() {
            return self.fail(|this| this.no_choice(domain, set, logged), Todo::Done);
        }
        for &choice in choices.iter() {
            self.env.push((local, choice));
            let result = self.go(Todo::Binders(index + 1));
            self.env.pop();
            result?;
        }
        Ok(())
    }

    fn choices(
        &self,
        expr: ExprId,
        set: Value,
        logged: Option<&Pattern>,
    ) -> Result<std::borrow::Cow<'static, [Value]>> {
        let choices = match logged {
            Some(logged) => set.checked_set().and_then(|set| logged.members(set)).map(Into::into),
            None => set.elements().map(Into::into),
        };
        choices.map_err(|error| error.at(self.ir.span(expr)))
    }

    fn no_choice(&mut self, expr: ExprId, set: Value, logged: Option<&Pattern>) -> Error {
        let lacks = |logged| format!("the log has {}, which is not in {}", shown(logged), set.brief());
        self.blame(expr, logged.map_or_else(|| "this set is empty".into(), lacks))
    }

    fn instance(&mut self, quantifier: ExprId, element: Value, rest: &Todo) -> Result<()> {
        let Expr::Bind { local, body, .. } = self.ir.expr(quantifier) else {
            unreachable!("only a binder has instances")
        };
        self.env.push((*local, element));
        let result = self.go(Todo::Conjuncts(std::slice::from_ref(body), rest));
        self.env.pop();
        result
    }

    /// The variable that `expr` stands for, if it is one that still needs its value.
    fn open_variable(&self, expr: ExprId) -> Option<usize> {
        assigning::target(self.ir, expr, self.state.is_empty()).filter(|&variable| self.next[variable] == Value::UNSET)
    }

    fn conjunct(&mut self, whole: ExprId, rest: &Todo) -> Result<()> {
        let (ir, expr) = (self.ir, self.ir.unwrapped(whole));
        let assigns = ir.level(expr) >= assigning::level(self.state.is_empty());
        match ir.expr(expr) {
            Expr::And(parts) => self.go(Todo::Conjuncts(parts, rest)),
            _ if !assigns => self.test(whole, rest),
            Expr::Or(parts) => parts.chunks(1).try_for_each(|part| self.go(Todo::Conjuncts(part, rest))),
            Expr::If(condition, yes, no) => {
                let branch = if self.holds(*condition)? { yes } else { no };
                self.go(Todo::Conjuncts(std::slice::from_ref(branch), rest))
            }
            Expr::Implies(condition, then) => {
                let branch = if self.holds(*condition)? { std::slice::from_ref(then) } else { &[] };
                self.go(Todo::Conjuncts(branch, rest))
            }
            Expr::Bind { binder: binder @ (Binder::Exists | Binder::Forall), domain, .. } => {
                let set = self.value(*domain)?;
                match (binder, set.elements().map_err(|error| error.at(ir.span(*domain)))?) {
                    (Binder::Forall, elements) => self.go(Todo::Instances(expr, elements, rest)),
                    (_, []) => self.fail(|this| this.no_choice(*domain, set, None), *rest),
                    (_, elements) => elements.iter().try_for_each(|&element| self.instance(expr, element, rest)),
                }
            }
            Expr::Op(op @ (Op::Equal | Op::In | Op::SubsetEq), sides)
                if let Some(variable) = self.open_variable(sides[0]) =>
            {
                self.assignment(expr, *op, variable, sides[1], rest)
            }
            Expr::Call(..) | Expr::Compose(..) if self.next.contains(&Value::UNSET) => self.generate(),
            _ => self.test(whole, rest),
        }
    }

    fn test(&mut self, expr: ExprId, rest: &Todo) -> Result<()> {
        if self.holds(expr)? {
            self.pass(*rest)
        } else {
            self.fail(|this| this.blame(expr, "this is false".into()), *rest)
        }
    }

    fn assignment(&mut self, expr: ExprId, op: Op, variable: usize, source: ExprId, rest: &Todo) -> Result<()> {
        let (logged, span) = (self.logged[variable].as_ref(), self.ir.span(source));
        let value = self.value(source)?;
        let result = if op == Op::Equal {
            self.next[variable] = value.settled().map_err(|error| error.at(span))?;
            match logged.filter(|logged| !logged.matches(self.next[variable])) {
                None => self.pass(*rest),
                Some(logged) => self.fail(|this| this.differs(expr, variable, logged), *rest),
            }
        } else {
            let set = if op == Op::In { value } else { Op::Subsets.apply(&[value]).map_err(|error| error.at(span))? };
            match &self.choices(source, set, logged)?[..] {
                [] => self.fail(|this| this.no_choice(expr, set, logged), *rest),
                choices => choices.iter().try_for_each(|&choice| {
                    self.next[variable] = choice;
                    self.pass(*rest)
                }),
            }
        };
        self.next[variable] = Value::UNSET;
        result
    }

    fn differs(&mut self, expr: ExprId, variable: usize, logged: &Pattern) -> Error {
        let (name, value) = (&self.ir.variables[variable], self.next[variable].brief());
        self.blame(expr, format!("this makes `{name}` {value}, but the log has {}", shown(logged)))
    }

    /// Leaves the whole action to the evaluator's generator, which can follow recursion and `\cdot`.
    fn generate(&mut self) -> Result<()> {
        let Machinery { evaluator, generators, .. } = &mut *self.machinery;
        let (body, env, mut states) = (self.site.body, &self.env[..self.site.binders.len()], Vec::new());
        let keep = |state: &[Value]| {
            states.push(state.to_vec());
            Ok(())
        };
        if self.state.is_empty() {
            evaluator.initial_states(body, keep)?;
        } else {
            let action = Action { name: "".into(), args: Vec::new(), body, env: env.to_vec() };
            let generator = generators.entry((body, env.to_vec())).or_insert_with(|| evaluator.prepare_action(&action));
            evaluator.successors(*generator, self.state, keep)?;
        }
        if states.is_empty() {
            return self.fail(|this| this.blame(body, "this is false".into()), Todo::Done);
        }
        states.into_iter().try_for_each(|state| {
            let partial = std::mem::replace(&mut self.next, state);
            let mut pairs = self.logged.iter().zip(&self.next).enumerate();
            let result = match pairs
                .find_map(|(at, (logged, &value))| Some((at, logged.as_ref().filter(|logged| !logged.matches(value))?)))
            {
                None => self.pass(Todo::Done),
                Some((variable, logged)) => self.fail(|this| this.differs(body, variable, logged), Todo::Done),
            };
            self.next = partial;
            result
        })
    }
}
