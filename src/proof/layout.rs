//! Laying out TLA+ text. Columns carry meaning in TLA+, so the lines of a quoted formula only ever move together.

use itertools::Itertools;

const WIDTH: usize = 100;
const TAB_STOP: usize = 8;
/// An empty list for [`by`].
pub(super) const NOTHING: &[&str] = &[];

/// `text`, which stood after `before` on its first line, without tabs and moved as far left as it can go.
pub(super) fn dedent(before: &str, text: &str) -> String {
    let whole = " ".repeat(without_tabs(before).chars().count()) + text;
    let lines: Vec<String> = whole.lines().map(without_tabs).collect();
    let indents = lines.iter().filter_map(|line| line.find(|c| c != ' '));
    let common = indents.min().unwrap_or(0);
    lines.iter().map(|line| line.get(common..).unwrap_or_default().trim_end()).join("\n")
}

fn without_tabs(line: &str) -> String {
    let mut pieces = line.split('\t');
    let mut result = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        result += &" ".repeat(TAB_STOP - result.chars().count() % TAB_STOP);
        result += piece;
    }
    result
}

/// `text` after `before`, with its later lines indented to match.
pub(super) fn hang(before: &str, text: &str) -> String {
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
    format!("{before}{}", text.replace('\n', &format!("\n{:column$}", "")))
}

/// `items` after `before`, with commas between them, wrapped to the page.
pub(super) fn list<S: AsRef<str>>(before: &str, items: &[S]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items.iter().map(S::as_ref) {
        match lines.last_mut() {
            Some(line)
                if !line.contains('\n') && !item.contains('\n') && before.len() + line.len() + item.len() < WIDTH =>
            {
                *line += ", ";
                *line += item;
            }
            _ => lines.push(item.to_string()),
        }
    }
    hang(before, &lines.join(",\n"))
}

/// The conjunction of `items`, one under the other.
pub(super) fn bullets(items: &[String]) -> String {
    items.iter().map(|item| hang("/\\ ", item)).join("\n")
}

/// `BY facts DEF definitions` at the given indentation, or `OBVIOUS`.
pub(super) fn by<S: AsRef<str>, T: AsRef<str>>(indent: usize, facts: &[S], definitions: &[T]) -> String {
    let margin = " ".repeat(indent);
    match (facts.is_empty(), definitions.is_empty()) {
        (true, true) => format!("{margin}OBVIOUS"),
        (true, false) => list(&format!("{margin}BY DEF "), definitions),
        (false, true) => list(&format!("{margin}BY "), facts),
        (false, false) => {
            let cited = list(&format!("{margin}BY "), facts);
            let opened = definitions.iter().map(T::as_ref).join(", ");
            if cited.len() + opened.len() < WIDTH {
                format!("{cited} DEF {opened}")
            } else {
                format!("{cited}\n{}", list(&format!("{margin}   DEF "), definitions))
            }
        }
    }
}

/// `ASSUME hypotheses PROVE goal` on two or more lines, or the goal alone.
pub(super) fn sequent(hypotheses: &[String], goal: &str) -> String {
    if hypotheses.is_empty() {
        return goal.to_string();
    }
    format!("{}\n{}", list("ASSUME ", hypotheses), hang("PROVE  ", goal))
}

/// `keyword name == body`, on one line if that fits.
pub(super) fn definition(heading: &str, body: &str) -> String {
    if body.contains('\n') || heading.len() + body.len() > WIDTH {
        hang(&format!("{heading} ==\n  "), body)
    } else {
        format!("{heading} == {body}")
    }
}

/// Line comments that hold `text`, wrapped at spaces.
pub(super) fn comment(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("\\* {word}")),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_the_lines_of_a_formula_together() {
        let moved = dedent("Op ==\t", "/\\ a\r\n\t/\\ \\/ b\r\n\t   \\/ c");
        assert_eq!(hang("X == ", &moved), "X == /\\ a\n     /\\ \\/ b\n        \\/ c");
    }

    #[test]
    fn keeps_a_later_line_that_starts_left_of_the_first() {
        assert_eq!(dedent("  Op == ", "\\A x \\in S :\n    p"), "    \\A x \\in S :\np");
    }
}
