//! Turns pest's list of the rules that it tried into a message in the user's words.

use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};

use super::{Grammar, Rule, is_word_char};
use crate::{Span, SyntaxError};

const DEFINITION: &str = "a definition is written `Name == ...`";
pub(super) const CONFIG_KEYWORDS: &str = "the keywords are CONSTANTS, SPECIFICATION, INIT, NEXT, INVARIANTS, \
    PROPERTIES, CONSTRAINTS, ACTION_CONSTRAINTS, SYMMETRY, VIEW, ALIAS, POSTCONDITION and CHECK_DEADLOCK";

/// `region` of `text` failed to parse as `goal`.
pub(super) fn explain(failure: &Error<Rule>, goal: Rule, text: &str, region: Span) -> SyntaxError {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = failure.location;
    let (before, after) = text[region.range()].split_at(at);
    let found = first_token(after);
    let span = region.part(at..at + found.len());
    let ErrorVariant::ParsingError { positives: tried, .. } = &failure.variant else {
        return SyntaxError::too_deep(span);
    };
    if let Some(error) = lexical_error(after, span) {
        return error;
    }
    if let Some(error) = earlier_mistake(before, tried, goal, region) {
        return error;
    }
    let expected = expectation(tried, goal);
    if found.is_empty() {
        let end = before.trim_end().len();
        let last = before[..end].char_indices().next_back().map_or(0, |(at, _)| at);
        let error = SyntaxError::new(region.part(last..end), format!("expected {expected} after this"));
        return SyntaxError { help: hint(before, after, tried, goal), ..error };
    }
    SyntaxError {
        span,
        message: format!("expected {expected}, found `{found}`"),
        help: hint(before, after, tried, goal),
    }
}

/// A mistake that shows only a token or two later.
fn earlier_mistake(before: &str, tried: &[Rule], goal: Rule, region: Span) -> Option<SyntaxError> {
    let before = before.trim_end();
    let without_word = before.trim_end_matches(is_word_char);
    if goal == Rule::config && tried.contains(&Rule::left_arrow) && without_word.len() < before.len() {
        let message = format!("`{}` is no keyword, and no `=` or `<-` gives it a value", &before[without_word.len()..]);
        return Some(
            SyntaxError::new(region.part(without_word.len()..before.len()), message).with_help(CONFIG_KEYWORDS),
        );
    }
    // `A = b` reads as the start of a definition of the operator `=`.
    let head = without_word.trim_end().strip_suffix('=')?;
    let is_definition = tried == [Rule::name] || tried.contains(&Rule::defined_as);
    let starts_line = head.trim_end().trim_end_matches(is_word_char).ends_with('\n');
    (is_definition && starts_line).then(|| {
        SyntaxError::new(region.part(head.len()..head.len() + 1), "expected `==`, found `=`").with_help(DEFINITION)
    })
}

/// The token with which `text` starts, or else its first character.
pub(super) fn first_token(text: &str) -> &str {
    let token = Grammar::parse(Rule::any_token, text).ok().and_then(|mut tokens| tokens.next());
    token.map_or("", |token| token.as_str())
}

/// An error if `rest` starts with something that is no token at all. `span` is its first character or two.
pub(crate) fn lexical_error(rest: &str, span: Span) -> Option<SyntaxError> {
    let first = rest.chars().next()?;
    if rest.starts_with("(*") {
        let error = SyntaxError::new(span, "this comment is never closed");
        return Some(error.with_help("comments nest: each `(*` inside it needs its own `*)`"));
    }
    if first == '"' && first_token(rest) == "\"" {
        return Some(SyntaxError::new(span, "this string is not closed on its line"));
    }
    let is_symbol = first.is_ascii_graphic() || Grammar::parse(Rule::known_token, rest).is_ok();
    (!is_symbol).then(|| {
        let error = SyntaxError::new(span, format!("the character U+{:04X} is not part of TLA+", first as u32));
        match first {
            '“' | '”' => error.with_help("strings take straight quotes: \""),
            '’' | '′' => error.with_help("a prime is a straight apostrophe: '"),
            _ if first.is_whitespace() => error.with_help("it looks like a space: replace it with a plain one"),
            _ => error,
        }
    })
}

fn expectation(tried: &[Rule], goal: Rule) -> String {
    let has = |rule| tried.contains(&rule);
    if has(Rule::expr) || has(Rule::bounds) || has(Rule::group) {
        return "an expression".into();
    }
    let mut wanted: Vec<&str> = tried.iter().filter_map(|&rule| describe(rule, goal)).collect();
    wanted.sort_unstable();
    wanted.dedup();
    match wanted.split_last() {
        None => "something else".into(),
        Some((only, [])) => only.to_string(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}

/// The user's word for a rule. `None` for one that could merely have continued what stands before.
fn describe(rule: Rule, goal: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::close_paren => "`)`",
        Rule::close_bracket => "`]`",
        Rule::close_brace => "`}`",
        Rule::close_angle => "`>>`",
        Rule::close_square_action => "`]_`",
        Rule::colon => "`:`",
        Rule::arrow => "`->`",
        Rule::maps_to => "`|->`",
        Rule::left_arrow => "`<-`",
        Rule::equals => "`=`",
        Rule::defined_as => "`==`",
        Rule::placeholder => "`_`",
        Rule::update => "`!`",
        Rule::kw_then => "THEN",
        Rule::kw_else => "ELSE",
        Rule::kw_in => "IN",
        Rule::kw_except => "EXCEPT",
        Rule::kw_prove => "PROVE",
        Rule::truth => "TRUE or FALSE",
        Rule::name | Rule::parameter | Rule::substitution | Rule::config_name => "a name",
        Rule::field => "a field name",
        Rule::definition => "a definition",
        Rule::footer => "the closing `====`",
        Rule::header_end => "`----`",
        Rule::section => "a keyword",
        Rule::EOI if goal == Rule::lone_expr => "an operator or the end of the expression",
        _ => return None,
    })
}

/// Advice for the mistakes that people make most.
fn hint(before: &str, after: &str, tried: &[Rule], goal: Rule) -> Option<String> {
    let (found, previous) = (first_token(after), before.trim_end());
    let hint = match found {
        _ if after.starts_with("!=") || previous.ends_with("!=") => "\"not equal\" is written `#` or `/=`",
        "," | ";" if goal == Rule::config && !tried.contains(&Rule::close_brace) => {
            "entries are separated by blanks alone"
        }
        "#" | "//" if goal == Rule::config => "a comment starts with `\\*`",
        _ if goal == Rule::config && tried.contains(&Rule::section) => CONFIG_KEYWORDS,
        "=" if tried.contains(&Rule::defined_as) => DEFINITION,
        "==" | "≜" => "`==` starts a definition, so what stands before it is incomplete; to compare, write `=`",
        "<-" => "for \"less than a negative number\", put a space between `<` and `-`",
        "EXTENDS" => "EXTENDS comes once, directly after the module's first line",
        "then" | "else" | "in" | "except" => "the keywords of TLA+ are written in capitals",
        _ if tried.contains(&Rule::kw_else) => "every IF has an ELSE",
        _ if found.starts_with(char::is_uppercase)
            && Grammar::parse(Rule::name, found).is_err()
            && wants_name(tried) =>
        {
            return Some(format!("`{found}` cannot be used as a name"));
        }
        _ if tried.iter().any(|rule| CLOSERS.contains(rule)) => return unclosed_bracket(before),
        _ => return None,
    };
    Some(hint.into())
}

const CLOSERS: [Rule; 4] = [Rule::close_paren, Rule::close_bracket, Rule::close_brace, Rule::close_angle];

fn wants_name(tried: &[Rule]) -> bool {
    tried.contains(&Rule::name) || tried.contains(&Rule::parameter)
}

/// Names the innermost bracket that is open at the end of `before`, by how far back it lies.
fn unclosed_bracket(before: &str) -> Option<String> {
    let mut open = Vec::new();
    for token in Grammar::parse(Rule::tokens, before).ok()? {
        match token.as_str() {
            "(" | "[" | "{" | "<<" | "⟨" => open.push(token.as_span()),
            ")" | "]" | "}" | ">>" | "⟩" => drop(open.pop()),
            _ => {}
        }
    }
    let bracket = open.pop()?;
    let place = match before[bracket.start()..].matches('\n').count() {
        0 => "on this line".into(),
        1 => "on the line above".into(),
        lines => format!("{lines} lines above"),
    };
    Some(format!("the `{}` {place} is still open", bracket.as_str()))
}
