//! Grounds what goes through the elements of a set: quantifiers, `CHOOSE`, comprehensions and folds.

use super::symbolic::unsupported;
use super::{Entry, Grounder, Lit, Sym};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::model::ir::{Binder, ExprId, LocalId};
use crate::value::{MAX_SET_SIZE, Value};

impl Grounder {
    /// The settled value of `body` for each element.
    pub(super) fn images(
        &mut self,
        local: LocalId,
        elements: Vec<(Lit, Sym)>,
        body: ExprId,
    ) -> Result<Vec<(Lit, Sym)>> {
        let image = |(present, element): (Lit, Sym)| {
            let image = self.under(present, |g| g.with(local, element, |g| g.settled(body)))?;
            Ok((present, image.unwrap_or(Sym::UNDEFINED)))
        };
        elements.into_iter().map(image).collect()
    }

    pub(super) fn bind(
        &mut self,
        binder: Binder,
        local: LocalId,
        domain: ExprId,
        body: ExprId,
        guard: bool,
    ) -> Result<Sym> {
        let domain = self.eval(domain)?;
        let holds = |grounder: &mut Grounder, element: Sym, guard: bool| {
            grounder.circuit.spend(1)?;
            grounder.with(local, element, |grounder| grounder.test(body, guard))
        };
        if matches!(binder, Binder::Forall | Binder::Exists | Binder::Map) {
            let (elements, in_order) = self.circuit.elements(domain)?;
            let holds = |grounder: &mut Grounder, element: Sym| match in_order {
                true => holds(grounder, element, guard),
                false => grounder.cautiously(body, |grounder| holds(grounder, element, guard)),
            };
            return Ok(match binder {
                Binder::Forall => Sym::bool(self.each(elements, !in_order, holds)?),
                Binder::Exists => Sym::bool(!self.each(elements, guard || !in_order, |g, x| Ok(!holds(g, x)?))?),
                _ => {
                    let images = self.images(local, elements, body)?;
                    self.circuit.collect(images)?
                }
            });
        }
        if binder != Binder::Choose && self.circuit.size_bound(domain).is_none_or(|size| size > MAX_SET_SIZE as u64) {
            return Err(unsupported("a circuit cannot go through a set that may be infinite"));
        }
        let members = self.circuit.members(domain)?;
        if binder == Binder::Function {
            let elements = members.iter().map(|member| (member.1, Sym::Const(member.0))).collect();
            let images = members.iter().zip(self.images(local, elements, body)?);
            let entries = images.map(|(member, (present, value))| Entry { key: member.0, present, value });
            return Ok(self.circuit.function(entries.collect()));
        }
        let (mut rows, mut none_yet) = (Vec::new(), Lit::TRUE);
        // A second witness shows that the choice went by the order.
        let has_rivals = binder == Binder::Choose && self.circuit.order_matters(&members);
        for &(value, present) in members.iter() {
            let reached = if has_rivals { present } else { self.circuit.gates.and(present, none_yet) };
            let passes = self.under(reached, |g| holds(g, Sym::Const(value), false))?.unwrap_or(Lit::FALSE);
            let passes = self.circuit.gates.and(present, passes);
            rows.push((value, self.circuit.gates.and(passes, none_yet)));
            if has_rivals {
                self.circuit.fail_if_both(passes, !none_yet);
            }
            if binder == Binder::Choose {
                none_yet = self.circuit.gates.and(none_yet, !passes);
            }
        }
        if binder == Binder::Filter {
            return Ok(self.circuit.set(rows));
        }
        self.circuit.fail(none_yet);
        Ok(self.circuit.one_of(rows))
    }

    /// The items of a sequence, or the elements of a set in ascending order.
    pub(super) fn fold_items(&mut self, over: Sym) -> Result<Vec<(Lit, Sym)>> {
        let circuit = &mut self.circuit;
        let over = circuit.settled(over)?;
        let parts = circuit.parts(over)?;
        let mut items = Vec::new();
        if parts.is_function != Lit::FALSE {
            let places = circuit.under(!parts.is_set, |circuit| circuit.items(over))?;
            items.extend(places.into_iter().map(|place| (circuit.gates.and(parts.is_function, place.0), place.1)));
        }
        let members = circuit.under(!parts.is_function, |circuit| circuit.members(over))?;
        if circuit.order_matters(&members) {
            let size = circuit.count(&members)?;
            let several = circuit.less(Op::Less, Sym::Const(Value::int(1)), size)?;
            circuit.fail_if_both(parts.is_set, several);
        }
        items.extend(members.iter().map(|member| (circuit.gates.and(parts.is_set, member.1), Sym::Const(member.0))));
        Ok(items)
    }
}
