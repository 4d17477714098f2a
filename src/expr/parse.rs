//! Checks the grammar of an expression, by precedence climbing, and puts it in postfix order.
//!
//! Postfix is flat, so only this file recurses, and [`MAX_NESTING`] bounds it.

use std::f32::consts::{E, PI};
use std::ops::Range;

use super::error::Mistake;
use super::token::{Token, tokenize};

/// How deep brackets, blocks, calls and operators may lie inside one another.
pub(super) const MAX_NESTING: usize = 100;
/// Far more than anyone writes, and it bounds the time that checking takes.
const MAX_BYTES: usize = 32 * 1024;

pub(super) const CONSTANTS: [(&str, f32); 6] =
    [("PI", PI), ("E", E), ("linear", 0.0), ("smooth", 1.0), ("gaussian", 2.0), ("box", 3.0)];
const KEYWORDS: [&str; 10] =
    ["if", "else", "def", "extern", "FLOAT", "STRING", "CONSTANT", "UNIFORM", "VARYING", "ERROR"];

/// Infix operators, loosest first. The prefix operators lie between the last two.
const PRECEDENCE: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["+", "-"],
    &["*", "/", "%"],
    &["^"],
];
const POWER: usize = PRECEDENCE.len() - 1;

/// One move of a stack machine: it takes its operands from the stack and leaves its result there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action<'a> {
    Number(f32),
    Read(&'a str),
    Assign(&'a str),
    Vector,
    Index,
    Prefix(&'a str),
    Infix(&'a str),
    /// `condition ? a : b`
    Choose,
    Call {
        name: &'a str,
        arguments: usize,
    },
    /// Every `If` has its `Else` and its `EndIf`.
    If,
    Else,
    EndIf,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Step<'a> {
    pub action: Action<'a>,
    pub span: Range<usize>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Step<'_>>, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Mistake::new(0..0, format!("the expression is longer than {MAX_BYTES} bytes")));
    }
    let mut parser = Parser { text, tokens: tokenize(text)?, next: 0, depth: 0, steps: Vec::new() };
    parser.program()?;
    Ok(parser.steps)
}

type Parsed<T = ()> = Result<T, Mistake>;

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    next: usize,
    depth: usize,
    steps: Vec<Step<'a>>,
}

impl<'a> Parser<'a> {
    fn program(&mut self) -> Parsed {
        self.statements()?;
        if self.peek(0) == Token::End && self.next > 0 {
            return Err(self.expected("a result").with_hint("end with a value, without a `;`"));
        }
        self.expression()?;
        let mistake = self.expected("an operator or the end");
        match self.peek(0) {
            Token::End => Ok(()),
            Token::Symbol(";") => Err(mistake.with_hint("only an assignment ends with `;`")),
            Token::Symbol(symbol) if is_assignment(symbol) => Err(mistake.with_hint(
                "only a whole variable can be assigned, not a component; to compare, use `==`",
            )),
            _ => Err(mistake),
        }
    }

    fn statements(&mut self) -> Parsed {
        loop {
            match (self.peek(0), self.peek(1)) {
                (Token::Word(name), Token::Symbol(symbol))
                    if is_assignment(symbol) && is_reserved(name) =>
                {
                    return Err(self.reserved(name));
                }
                (Token::Word("if"), _) => self.branches()?,
                (Token::Word(name) | Token::Variable(name), Token::Symbol(symbol))
                    if is_assignment(symbol) =>
                {
                    self.assignment(name, symbol)?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn assignment(&mut self, name: &'a str, symbol: &'a str) -> Parsed {
        let span = self.advance();
        self.advance();
        let operator = &symbol[..symbol.len() - 1];
        if !operator.is_empty() {
            self.emit(Action::Read(name), &span);
        }
        self.expression()?;
        if !operator.is_empty() {
            self.emit(Action::Infix(operator), &span);
        }
        self.emit(Action::Assign(name), &span);
        self.expect(";")
    }

    /// An `if` with all its `else if` and `else`.
    fn branches(&mut self) -> Parsed {
        let mut open = Vec::new();
        loop {
            let span = self.advance();
            self.expect("(")?;
            self.expression()?;
            self.expect(")")?;
            self.emit(Action::If, &span);
            self.block()?;
            self.emit(Action::Else, &span);
            open.push(span);
            if !self.accept(Token::Word("else")) {
                break;
            }
            if self.peek(0) != Token::Word("if") {
                self.block()?;
                break;
            }
        }
        open.iter().for_each(|span| self.emit(Action::EndIf, span));
        Ok(())
    }

    fn block(&mut self) -> Parsed {
        self.expect("{")?;
        self.nested(Self::statements)?;
        self.expect("}").map_err(|mistake| {
            mistake.with_hint("a block holds only assignments and `if`; the result comes after it")
        })
    }

    /// `->` binds loosest of all, but its call is then the first operand of what follows.
    fn expression(&mut self) -> Parsed {
        self.operand()?;
        self.conditional()?;
        while self.accept(Token::Symbol("->")) {
            let Token::Word(name) = self.peek(0) else {
                return Err(self.expected("a function after `->`"));
            };
            self.call(name, 1)?;
            self.indices()?;
            self.conditional()?;
        }
        Ok(())
    }

    /// What follows a first operand, up to a chain of `? :`.
    fn conditional(&mut self) -> Parsed {
        let mut open = Vec::new();
        self.operators(0)?;
        while self.peek(0) == Token::Symbol("?") {
            open.push(self.advance());
            self.nested(Self::expression)?;
            self.expect(":")?;
            self.operand()?;
            self.operators(0)?;
        }
        open.iter().for_each(|span| self.emit(Action::Choose, span));
        Ok(())
    }

    /// What follows a first operand, as long as the operators are at least as tight as `loosest`.
    fn operators(&mut self, loosest: usize) -> Parsed {
        while let Token::Symbol(symbol) = self.peek(0)
            && let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&symbol))
            && level >= loosest
        {
            let span = self.advance();
            self.operand()?;
            if level == POWER {
                self.nested(|parser| parser.operators(POWER))?;
            } else {
                self.operators(level + 1)?;
            }
            self.emit(Action::Infix(symbol), &span);
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed {
        match (self.peek(0), self.peek(1)) {
            (Token::Symbol(symbol @ ("+" | "-" | "!" | "~")), _) => {
                let span = self.advance();
                self.nested(|parser| parser.operand().and_then(|()| parser.operators(POWER)))?;
                self.emit(Action::Prefix(symbol), &span);
                return Ok(());
            }
            (Token::Symbol("("), _) => {
                self.advance();
                self.nested(Self::expression)?;
                self.expect(")")?;
            }
            (Token::Symbol("["), _) => self.vector()?,
            (Token::Number(number), _) => self.leaf(Action::Number(number)),
            (Token::Word(name), _) if KEYWORDS.contains(&name) => return Err(self.reserved(name)),
            (Token::Word(name), Token::Symbol("(")) => self.call(name, 0)?,
            (Token::Word(name), _) => {
                self.leaf(constant(name).map_or(Action::Read(name), Action::Number))
            }
            (Token::Variable(name), Token::Symbol("(")) => {
                return Err(Mistake::new(self.span(), "a function takes no `$`")
                    .with_hint(format!("write `{name}(…)`, or put an operator before the `(`")));
            }
            (Token::Variable(name), _) => self.leaf(Action::Read(name)),
            _ => return Err(self.expected("a value")),
        }
        self.indices()
    }

    fn vector(&mut self) -> Parsed {
        let start = self.advance().start;
        let length = self.list("]")?;
        let span = start..self.tokens[self.next - 1].1.end;
        if length != 3 {
            let message = format!("vectors of length {length} are not supported");
            return Err(Mistake::new(span, message).with_hint("a vector has three components"));
        }
        self.emit(Action::Vector, &span);
        Ok(())
    }

    fn call(&mut self, name: &'a str, piped: usize) -> Parsed {
        let span = self.advance();
        self.expect("(")?;
        let arguments = piped + self.list(")")?;
        self.emit(Action::Call { name, arguments }, &span);
        Ok(())
    }

    /// Counts the expressions before `closer`.
    fn list(&mut self, closer: &str) -> Parsed<usize> {
        let mut length = 0;
        while !self.accept(Token::Symbol(closer)) {
            if length > 0 && !self.accept(Token::Symbol(",")) {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
            self.nested(Self::expression)?;
            length += 1;
        }
        Ok(length)
    }

    fn indices(&mut self) -> Parsed {
        while self.peek(0) == Token::Symbol("[") {
            let span = self.advance();
            self.nested(Self::expression)?;
            self.expect("]")?;
            self.emit(Action::Index, &span);
        }
        Ok(())
    }

    fn nested(&mut self, inside: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_NESTING {
            let message = format!("the expression is nested more than {MAX_NESTING} levels deep");
            return Err(Mistake::new(self.tokens[self.next - 1].1.clone(), message)
                .with_hint("give the inner parts names: `a = …; b = …; a + b`"));
        }
        self.depth += 1;
        inside(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |(token, _)| *token)
    }

    fn span(&self) -> Range<usize> {
        self.tokens[self.next].1.clone()
    }

    fn advance(&mut self) -> Range<usize> {
        let span = self.span();
        self.next += 1;
        span
    }

    fn accept(&mut self, token: Token) -> bool {
        let found = self.peek(0) == token;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed {
        if self.accept(Token::Symbol(symbol)) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{symbol}`")))
        }
    }

    fn leaf(&mut self, action: Action<'a>) {
        let span = self.advance();
        self.emit(action, &span);
    }

    fn emit(&mut self, action: Action<'a>, span: &Range<usize>) {
        self.steps.push(Step { action, span: span.clone() });
    }

    fn expected(&self, wanted: &str) -> Mistake {
        let message = match self.peek(0) {
            Token::End => format!("expected {wanted}, but the expression ends here"),
            _ => format!("expected {wanted}, found `{}`", &self.text[self.span()]),
        };
        Mistake::new(self.span(), message)
    }

    fn reserved(&self, name: &str) -> Mistake {
        if matches!(name, "def" | "extern") {
            let message = format!("user-defined functions (`{name}`) are not supported");
            return Mistake::new(self.span(), message);
        }
        Mistake::new(self.span(), format!("`{name}` is a reserved word")).with_hint(match name {
            "if" | "else" => {
                "`if` is a statement; within a value, write `condition ? a : b`".into()
            }
            _ => format!("a variable of that name is written `${name}`"),
        })
    }
}

fn is_assignment(symbol: &str) -> bool {
    matches!(symbol, "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=")
}

fn is_reserved(name: &str) -> bool {
    KEYWORDS.contains(&name) || constant(name).is_some()
}

pub(super) fn constant(name: &str) -> Option<f32> {
    CONSTANTS.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}
