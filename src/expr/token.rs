//! Cuts the text of an expression into tokens.

use std::ops::Range;

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, opt, preceded, repeat, repeat_till};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{any, one_of, take_while};

use super::error::Mistake;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f32),
    /// A bare name: a variable, a function, a constant or a keyword.
    Word(&'a str),
    /// A name after `$`, which is always a variable.
    Variable(&'a str),
    Symbol(&'a str),
    End,
}

/// Every token with the bytes that it covers. The last is [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, Mistake> {
    let mut tokens: Vec<(Token, Range<usize>)> = Vec::new();
    let mut rest = text;
    loop {
        blank(&mut rest).expect("blank space may be empty");
        let start = text.len() - rest.len();
        if rest.is_empty() {
            // Whatever is missing belongs after the last token, not after a closing comment.
            let end = tokens.last().map_or(0, |(_, span)| span.end);
            tokens.push((Token::End, end..end));
            return Ok(tokens);
        }
        match token(&mut rest) {
            Ok(Token::Symbol("::")) => {
                let message = "names with `::` are not supported";
                return Err(Mistake::new(start..start + 2, message));
            }
            Ok(token) => tokens.push((token, start..text.len() - rest.len())),
            Err(EmptyError) => return Err(stray_character(text, start)),
        }
    }
}

type Scanned<T> = Result<T, EmptyError>;

/// White space and comments. A backslash with `n` or `t` counts as the character that it names.
fn blank(text: &mut &str) -> Scanned<()> {
    let line_end = alt(("\n", "\\n", winnow::combinator::eof));
    let comment = ('#', repeat_till::<_, _, (), _, _, _, _>(0.., any, line_end));
    let space = one_of([' ', '\t', '\r', '\n']);
    repeat(0.., alt((space.void(), "\\n".void(), "\\t".void(), comment.void()))).parse_next(text)
}

fn token<'a>(text: &mut &'a str) -> Scanned<Token<'a>> {
    alt((
        number.map(Token::Number),
        name.map(Token::Word),
        preceded('$', name).map(Token::Variable),
        symbol.map(Token::Symbol),
    ))
    .parse_next(text)
}

fn number(text: &mut &str) -> Scanned<f32> {
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    (digits, opt(exponent)).take().parse_to().parse_next(text)
}

fn name<'a>(text: &mut &'a str) -> Scanned<&'a str> {
    let first = one_of(('a'..='z', 'A'..='Z', '_'));
    (first, take_while(0.., ('a'..='z', 'A'..='Z', '0'..='9', '_', '.'))).take().parse_next(text)
}

fn symbol<'a>(text: &mut &'a str) -> Scanned<&'a str> {
    let with_equals = (one_of(|symbol| "+-*/%^<>=!".contains(symbol)), opt('='));
    let single = one_of(|symbol| "~?:;,()[]{}".contains(symbol));
    alt(("->", "&&", "||", "::", with_equals.take(), single.take())).parse_next(text)
}

fn stray_character(text: &str, start: usize) -> Mistake {
    let character = text[start..].chars().next().expect("the text has not ended");
    let span = start..start + character.len_utf8();
    let unexpected =
        Mistake::new(span.clone(), format!("unexpected character `{}`", character.escape_debug()));
    match character {
        '"' | '\'' => Mistake::new(span, "string literals are not supported"),
        '$' => Mistake::new(span, "expected a name after `$`"),
        '&' | '|' => unexpected.with_hint(format!("did you mean `{character}{character}`?")),
        '.' => unexpected.with_hint("components are written `[0]`, `[1]` and `[2]`"),
        _ => unexpected,
    }
}
