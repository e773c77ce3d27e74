//! An expression of a grammar as one tidy line, with holes for the template's variables.

use itertools::Itertools;
use tla_grammar::ast::{Expr, ExprKind};

use crate::infer::vocabulary::{Variable, hole};
use crate::value::deeper;

/// `source` must hold no comments.
pub fn one_line(source: &str, expr: &Expr, variables: &[&str]) -> String {
    deeper(|| {
        let line = |part: &Expr| one_line(source, part, variables);
        let bullets = |items: &[Expr], symbol: &str| match items {
            [only] => format!("({})", line(only)),
            _ => format!("({})", items.iter().map(|item| format!("({})", line(item))).join(symbol)),
        };
        match &expr.kind {
            ExprKind::Conjunction(items) => bullets(items, " /\\ "),
            ExprKind::Disjunction(items) => bullets(items, " \\/ "),
            ExprKind::String(_) => source[expr.span.range()].to_owned(),
            ExprKind::Apply(name, args) => match &args[..] {
                [] if let Some(index) = variables.iter().position(|&variable| variable == name.text) => {
                    hole(index as Variable).into()
                }
                // The original endive's grammars add `/\ x = x` to keep TLC from folding a constant predicate.
                [kept, filler] if name.text == "/\\" && is_reflexive(filler) => line(kept),
                [left, right] if left.span.end <= name.span.start && name.text != ".." => {
                    let gap = |from: u32, to: u32| source[from as usize..to as usize].split_whitespace().join("");
                    let left = [gap(expr.span.start, left.span.start), line(left), gap(left.span.end, name.span.start)];
                    let right = [gap(name.span.end, right.span.start), line(right), gap(right.span.end, expr.span.end)];
                    format!("{} {} {}", left.concat(), name.text, right.concat())
                }
                _ => spliced(source, expr, line),
            },
            _ => spliced(source, expr, line),
        }
    })
}

fn is_reflexive(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Apply(name, args) if name.text == "="
        && args.iter().map(|arg| arg.as_name().map(|name| &name.text)).all_equal_value().is_ok_and(|name| name.is_some()))
}

/// The text of `expr` around its operands, with single spaces, and `line` of each operand.
fn spliced(source: &str, expr: &Expr, line: impl Fn(&Expr) -> String) -> String {
    let gap = |from: u32, to: u32| -> String {
        let spaced = source[from as usize..to as usize].replace(',', ", ").replace(char::is_whitespace, " ");
        spaced.chars().dedup_by(|a, b| *a == ' ' && *b == ' ').collect()
    };
    let (mut text, mut at) = (String::new(), expr.span.start);
    for child in expr.children() {
        text += &(gap(at, child.span.start) + &line(child));
        at = child.span.end;
    }
    text + &gap(at, expr.span.end)
}
