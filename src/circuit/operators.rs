//! The strict operators on symbolic values.
//!
//! An operator with no structural rule is tabulated through [`Op::apply`], so its meaning is written once.

use super::{Circuit, Described, Sym};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::{Value, Values};

impl Circuit {
    pub fn operate(&mut self, op: Op, args: &[Sym]) -> Result<Sym> {
        self.spend(1)?;
        if let Op::Native(native) = op
            && self.watches_order
            && native.goes_by_order()
        {
            let by_order = |values: &[Value]| values.iter().any(|value| value.has_model_values());
            return self
                .tabulate(args, |values| if by_order(values) { Err(crate::fault!("")) } else { op.apply(values) });
        }
        if let Some(values) = args.iter().map(|arg| arg.constant()).collect::<Option<Values>>() {
            return Ok(self.outcome(op.apply(&values)));
        }
        if args.contains(&Sym::UNDEFINED) {
            return Ok(self.undefined());
        }
        if let (Op::Add | Op::Subtract | Op::Modulo | Op::Less | Op::LessEq, &[a, b]) = (op, args)
            && let Some(result) = self.in_binary(op, a, b)?
        {
            return Ok(result);
        }
        Ok(match op {
            Op::Not => Sym::bool(!self.truth(args[0])),
            Op::Equivalent => {
                let (a, b) = (self.truth(args[0]), self.truth(args[1]));
                Sym::bool(!self.gates.xor(a, b))
            }
            Op::Equal => Sym::bool(self.equal(args[0], args[1])?),
            Op::In => Sym::bool(self.contains(args[1], args[0])?),
            Op::SubsetEq => Sym::bool(self.is_subset(args[0], args[1])?),
            Op::Less | Op::LessEq => Sym::bool(self.less(op, args[0], args[1])?),
            Op::Set => {
                let elements = args.iter().map(|&arg| Ok((super::Lit::TRUE, self.settled(arg)?)));
                let elements = elements.collect::<Result<_>>()?;
                self.collect(elements)?
            }
            Op::Union => self.union(args[0], args[1])?,
            Op::Intersection => self.intersection(args[0], args[1])?,
            Op::Difference => self.difference(args[0], args[1])?,
            Op::Flatten => {
                let (sets, _) = self.elements(args[0])?;
                self.flatten(&sets)?
            }
            Op::Cardinality => self.cardinality(args[0])?,
            Op::Interval => self.interval(args[0], args[1])?,
            Op::Subsets => self.describe(Described::Subsets(args[0]), args),
            Op::Sequences => self.describe(Described::Sequences(args[0]), args),
            Op::Functions => self.describe(Described::Functions(args[0], args[1]), args),
            Op::Product(fields) => self.describe(Described::Product(fields, args.to_vec()), args),
            Op::Tuple => self.record((1..).map(Value::int), args)?,
            Op::Record(fields) => self.record(fields.listed().unwrap_or_default().iter().copied(), args)?,
            Op::Apply => self.apply(args[0], args[1])?,
            Op::Domain if !self.is_lazy(args[0]) => {
                let entries = self.entries(args[0])?;
                self.domain(&entries)
            }
            Op::Singleton => self.singleton(args[0], args[1])?,
            Op::Merge => self.merge(args[0], args[1])?,
            Op::Len | Op::Append | Op::Head | Op::Tail | Op::Concat | Op::SubSeq if !self.may_be_string(args[0]) => {
                self.on_sequence(op, args)?
            }
            _ => self.tabulate(args, |values| op.apply(values))?,
        })
    }

    fn may_be_string(&mut self, sym: Sym) -> bool {
        let mut cases = self.arms(sym).into_iter().filter_map(|arm| self.listed_cases(arm.1));
        cases.any(|cases| cases.iter().any(|case| matches!(case.0.view(), crate::value::View::Str(_))))
    }
}
