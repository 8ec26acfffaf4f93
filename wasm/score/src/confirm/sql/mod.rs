//! SQL injection. The value is parsed as the rest of a statement: in place of a number, after each
//! kind of quote, and from wherever parsing can start again. What a stretch does is then judged.

mod fragment;
mod judge;
mod probe;
mod tokens;

use super::text::{each_word, is_any, is_word, skip};
use super::{Evidence, Strongest};
use tokens::{Kind, Lexer, Mode, Token};

// What a stretch of sound SQL has done.
const LOGIC: u32 = 1;
const LOGIC_SIGN: u32 = 1 << 1;
const COMPARES: u32 = 1 << 2;
/// A condition whose answer does not depend on the row.
const TAUTOLOGY: u32 = 1 << 3;
const FUNCTION: u32 = 1 << 4;
const PROBE: u32 = 1 << 5;
const CATALOGUE: u32 = 1 << 6;
const SELECT: u32 = 1 << 7;
/// What is selected is more than one bare word, as it is in "select one".
const COLUMNS: u32 = 1 << 8;
const FROM: u32 = 1 << 9;
const SUBQUERY: u32 = 1 << 10;
const UNION: u32 = 1 << 11;
const STACKED: u32 = 1 << 12;
const STATEMENT: u32 = 1 << 13;
const CLAUSE: u32 = 1 << 14;
const COMMENT: u32 = 1 << 15;
/// It closes a bracket that it did not open.
const ESCAPES: u32 = 1 << 16;
const REOPENS: u32 = 1 << 17;
const OPERATOR: u32 = 1 << 18;
const NAMES: u32 = 1 << 19;
/// A stored procedure, a delay or a file, which no honest value names in its place.
const COMMAND: u32 = 1 << 20;
const CONSTANT: u32 = 1 << 21;
const LITERAL: u32 = 1 << 22;
const BRANCH: u32 = 1 << 23;
const SECOND_FUNCTION: u32 = 1 << 24;

/// The deeds after which text is taken for SQL, so that its quotes open strings.
const UNDER_WAY: u32 =
    LOGIC | LOGIC_SIGN | SELECT | CLAUSE | STATEMENT | FUNCTION | PROBE | BRANCH | STACKED | COMMAND;
const OBJECTS: &[&str] =
    &["database", "schema", "function", "procedure", "user", "view", "login", "trigger", "or"];

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// After the value's first quote of some kind.
    Quote,
    /// At the start of a value that would carry on from a number.
    Number,
    /// At the start of any other.
    Start,
    /// After text that is not SQL.
    Loose,
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Either,
    Operand,
    Operator,
    /// After `union`.
    Select,
    By,
    /// After `drop`, `create` and the like.
    Object,
    /// After `insert` or `delete`.
    Preposition,
    Delay,
    Variable,
}

struct Stretch {
    origin: Origin,
    start: usize,
    end: usize,
    expect: Expect,
    deeds: u32,
    /// Deeds that count once the next operand has come.
    promised: u32,
    /// Deeds that count once a call has proved to be one.
    calling: u32,
    depth: u32,
    previous: Token,
    last_operand: Token,
    /// Whether the condition being read has held no column.
    is_constant: bool,
    may_alias: bool,
    has_verb: bool,
    /// Whether a loose stretch starts at a quote, though not the value's first.
    follows_quote: bool,
}

impl Stretch {
    #[inline]
    fn new(origin: Origin, start: usize) -> Self {
        let nothing = Token { kind: Kind::Junk, start, end: start, follows_plus: false };
        Self {
            origin,
            start,
            end: start,
            expect: if origin == Origin::Quote { Expect::Operator } else { Expect::Either },
            deeds: 0,
            promised: 0,
            calling: 0,
            depth: 0,
            previous: nothing,
            last_operand: nothing,
            is_constant: false,
            may_alias: false,
            has_verb: false,
            follows_quote: false,
        }
    }

    fn any(&self, deeds: u32) -> bool {
        self.deeds & deeds != 0
    }

    #[inline]
    fn mode(&self) -> Mode {
        if (self.deeds | self.promised | self.calling) & UNDER_WAY != 0 {
            Mode::Sql
        } else if self.origin == Origin::Loose
            && matches!(self.expect, Expect::Either | Expect::Operand | Expect::Operator)
        {
            Mode::Idle
        } else {
            Mode::Starting
        }
    }

    /// False if the token is a syntax error here.
    #[inline]
    fn push(&mut self, token: Token, text: &[u8]) -> bool {
        let word = &text[token.start..token.end];
        let next = match (self.expect, token.kind) {
            (Expect::Either, _) => self.at_operand(token, text).or_else(|| self.at_operator(token, text)),
            (Expect::Operand, _) => self.at_operand(token, text),
            (Expect::Operator, _) => self.at_operator(token, text),
            (Expect::Select, Kind::Prefix | Kind::Open) => Some(Expect::Select),
            (Expect::Select, Kind::Select) => self.promise(UNION | SELECT),
            (Expect::Select, _) if self.origin != Origin::Loose && is_any(word, &["values", "table"]) => {
                self.promise(UNION | SELECT)
            }
            (Expect::By, Kind::By) => self.promise(CLAUSE),
            (Expect::Object, kind) if kind == Kind::Object || is_any(word, OBJECTS) => {
                self.promise(STATEMENT)
            }
            (Expect::Preposition, Kind::Into | Kind::From) => self.promise(STATEMENT),
            (Expect::Delay, _) if is_any(word, &["delay", "time"]) => self.promise(COMMAND | STATEMENT),
            (Expect::Variable, Kind::Local) => {
                self.promised |= STATEMENT | COMMAND;
                self.operand(token, text)
            }
            _ => None,
        };
        let Some(next) = next else { return false };
        (self.expect, self.previous, self.end) = (next, token, token.end);
        true
    }

    fn promise(&mut self, deeds: u32) -> Option<Expect> {
        self.promised |= deeds;
        Some(Expect::Operand)
    }

    fn at_operand(&mut self, token: Token, text: &[u8]) -> Option<Expect> {
        use Kind::*;
        let previous = self.previous.kind;
        match token.kind {
            Name if previous == Semicolon && &text[token.start..token.end] == b"with" => {
                Some(Expect::Operand)
            }
            Number | Text | OpenText | Constant | Name | Local | Catalogue | Function | Probe | Procedure => {
                self.operand(token, text)
            }
            Star if matches!(previous, Select | Open | Comma | Prefix | Operator) => {
                self.operand(token, text)
            }
            Suffix if previous == Compare => Some(Expect::Operator),
            Sign | Not | Prefix => Some(Expect::Operand),
            Compare if matches!(previous, Not | Compare) && is_word(text[token.start]) => {
                Some(Expect::Operand)
            }
            Branch if previous == Prefix => self.condition(BRANCH),
            Outfile if previous == Into => self.promise(COMMAND),
            Open => {
                self.is_constant |= self.expect == Expect::Either;
                self.depth += 1;
                Some(Expect::Operand)
            }
            Close if previous == Open => self.close(),
            // Many keywords are also the names of functions.
            Compare | Operator | Change | Define | Joint | Object
                if is_word(text[token.start])
                    && text.get(token.end) == Some(&b'(')
                    && self.expect == Expect::Operand
                    && !matches!(previous, Not | Semicolon) =>
            {
                self.operand(Token { kind: Name, ..token }, text)
            }
            Select if previous == Logic => self.promise(SELECT),
            Select if previous == Open => self.promise(SUBQUERY | SELECT),
            _ if self.expect == Expect::Either || matches!(previous, Semicolon | Prefix) => {
                self.verb(token.kind)
            }
            _ => None,
        }
    }

    fn verb(&mut self, kind: Kind) -> Option<Expect> {
        let next = match kind {
            Kind::Select => self.promise(SELECT)?,
            Kind::Define => Expect::Object,
            Kind::Change => Expect::Preposition,
            Kind::Waitfor => Expect::Delay,
            Kind::Declare | Kind::Set => Expect::Variable,
            Kind::Update | Kind::Execute => Expect::Operand,
            Kind::Shutdown => {
                self.deeds |= STATEMENT | std::mem::take(&mut self.promised);
                Expect::Operator
            }
            _ => return None,
        };
        self.has_verb = true;
        Some(next)
    }

    fn operand(&mut self, token: Token, text: &[u8]) -> Option<Expect> {
        use Kind::*;
        let is_literal = matches!(token.kind, Number | Text | OpenText | Constant);
        let word = |token: Token| &text[token.start..token.end];
        if self.promised & COMPARES != 0
            && (self.any(LOGIC | LOGIC_SIGN | CLAUSE | SELECT | BRANCH)
                || self.depth > 0 && self.origin != Origin::Loose)
        {
            let is_same = token.kind == Name
                && self.previous.end - self.previous.start == 1
                && word(token) == word(self.last_operand);
            // As in: when 'Status' is "Closed".
            let is_english = self.origin == Origin::Loose
                && is_any(word(self.previous), &["is", "not", "in", "like"])
                && !word(self.last_operand).starts_with(word(token));
            // `"a" IS NULL` names a column, in standard SQL.
            if is_same || (is_literal && self.is_constant && word(token) != b"null" && !is_english) {
                self.deeds |= TAUTOLOGY;
            }
        }
        if self.promised & SELECT != 0 && !matches!(token.kind, Name | Function | Probe) {
            self.deeds |= COLUMNS;
        }
        if self.previous.kind == Execute
            && (matches!(token.kind, Local | Text)
                || word(token) == b"immediate"
                || self.promised & STACKED != 0
                    && (word(token).contains(&b'_') || word(token).contains(&b'.')))
        {
            self.deeds |= STATEMENT;
        }
        self.is_constant &= is_literal;
        self.deeds |= std::mem::take(&mut self.promised)
            | match token.kind {
                OpenText => REOPENS,
                Constant => CONSTANT,
                Number | Text => LITERAL,
                Catalogue => CATALOGUE,
                Probe if word(token).contains(&b'.') => CATALOGUE,
                Procedure => COMMAND,
                _ => NAMES,
            };
        self.last_operand = token;
        self.may_alias = self.any(SELECT | STATEMENT);
        Some(Expect::Operator)
    }

    fn at_operator(&mut self, token: Token, text: &[u8]) -> Option<Expect> {
        use Kind::*;
        let in_statement = self.any(SELECT | STATEMENT | CLAUSE);
        match token.kind {
            Logic => self.condition(LOGIC),
            LogicSign => self.condition(LOGIC_SIGN),
            Where => self.condition(CLAUSE),
            Branch => self.condition(BRANCH),
            Compare => self.promise(COMPARES),
            Star | Sign | Operator => self.promise(OPERATOR),
            Not | Suffix => Some(Expect::Operator),
            Comma => {
                self.deeds |= self.calling | if self.any(SELECT) { COLUMNS } else { 0 };
                Some(Expect::Operand)
            }
            Open => {
                let called = match self.previous.kind {
                    Function => FUNCTION,
                    Probe => PROBE,
                    Execute => STATEMENT,
                    Name | Catalogue | Procedure => 0,
                    _ if in_statement || self.any(ESCAPES) || self.origin != Origin::Loose => 0,
                    _ => return None,
                };
                self.deeds |= self.calling;
                if called != 0 {
                    self.is_constant = true;
                    self.deeds |= if self.any(FUNCTION) { SECOND_FUNCTION } else { 0 };
                }
                (self.calling, self.depth) = (called, self.depth + 1);
                Some(Expect::Operand)
            }
            Close => self.close(),
            Union => Some(Expect::Select),
            Order => Some(Expect::By),
            From if in_statement || self.depth > 0 || self.origin == Origin::Start => self.promise(FROM),
            Limit => self.promise(CLAUSE),
            Into => Some(Expect::Operand),
            Set if self.has_verb => self.promise(STATEMENT),
            Joint if in_statement || self.depth > 0 => Some(Expect::Operand),
            Semicolon => self.promise(STACKED),
            // SQL Server needs nothing between two statements.
            Declare if self.origin == Origin::Start && self.deeds == NAMES => None,
            Waitfor | Declare | Execute => self.verb(token.kind),
            Select | Define | Change | Update | Shutdown
                if self.origin == Origin::Quote
                    || self.any(LOGIC | STACKED)
                    || self.origin == Origin::Number && token.kind == Update =>
            {
                self.verb(token.kind)
            }
            Name | Function | Number | Text if self.may_alias => {
                self.may_alias = false;
                self.previous = token;
                Some(Expect::Operator)
            }
            _ if token.follows_plus || self.previous.kind == Procedure => {
                self.promised |= OPERATOR;
                self.at_operand(token, text)
            }
            _ => None,
        }
    }

    fn condition(&mut self, deed: u32) -> Option<Expect> {
        self.is_constant = true;
        self.promise(deed)
    }

    fn close(&mut self) -> Option<Expect> {
        if self.calling != 0 && self.any(SELECT) {
            self.deeds |= COLUMNS;
        }
        self.deeds |= std::mem::take(&mut self.calling) | if self.depth == 0 { ESCAPES } else { 0 };
        self.depth = self.depth.saturating_sub(1);
        self.may_alias = self.any(SELECT);
        Some(Expect::Operator)
    }
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let mut best = Strongest::default();
    if best.offer(parse(text, true)) || best.offer(probe::confirm(text)) {
        return best.0;
    }
    best.0.or_else(|| fragment::confirm(text)).or_else(|| {
        let evidence = parse(&probe::respell(text)?, true)?;
        Some(Evidence { span: 0..text.len(), ..evidence })
    })
}

/// As [`confirm`], for a caller that takes only sure evidence. In the middle of a long text that needs one
/// of a few words, which are found much faster than the text is parsed.
#[must_use]
pub fn confirm_surely(text: &[u8]) -> Option<Evidence> {
    const LONG_TEXT: usize = 512;
    if text.len() < LONG_TEXT || may_be_sure_when_loose(text) { confirm(text) } else { parse(text, false) }
}

/// Keep this in step with what `judge` is sure of for [`Origin::Loose`].
fn may_be_sure_when_loose(text: &[u8]) -> bool {
    let (mut previous, mut previous_end) = (Kind::Junk, 0);
    each_word(text).any(|(start, end)| {
        let gap = &text[std::mem::replace(&mut previous_end, end)..start];
        let kind = tokens::kind_of(&text[start..end]);
        let follows_union = matches!(std::mem::replace(&mut previous, kind), Kind::Union | Kind::Prefix);
        // The lexer cuts words otherwise here, as in `1.e0union` and `{x select`.
        let is_joined =
            matches!(gap, [.., b'0'..=b'9' | b'\\'] | [.., b'0'..=b'9', b'.']) && end - start > "union".len();
        if is_joined || gap.ends_with(b"{") {
            return true;
        }
        match kind {
            Kind::Select => follows_union || !matches!(gap, b" " | b", " | b". " | b"? "),
            Kind::Probe | Kind::Declare | Kind::Set => {
                !matches!(text[end..], [b',', ..] | [b' ', b'a'..=b'z', ..] | [b'.', b' ' | b'\n', ..])
            }
            _ => matches!(kind, Kind::Procedure | Kind::Waitfor | Kind::Outfile),
        }
    })
}

/// Without `goes_on`, only the stretches at the value's start and after its first quotes are read.
fn parse(text: &[u8], goes_on: bool) -> Option<Evidence> {
    let mut best = Strongest::default();
    for quote in [b'\'', b'"', b'`'] {
        if let Some(at) = memchr::memchr(quote, text)
            && best.offer(after_quote(text, at))
        {
            return best.0;
        }
    }
    let mut lexer = Lexer { text, at: 0 };
    let mut token = lexer.next(Mode::Starting);
    let mut stretch = Stretch::new(origin_of(token, text), token.start);
    loop {
        if !stretch.push(token, text) {
            if best.offer(stretch.finish(token, text)) || token.kind == Kind::End || !goes_on {
                return best.0;
            }
            stretch = Stretch::new(Origin::Loose, token.start);
            if !stretch.push(token, text) {
                stretch = Stretch::new(Origin::Loose, lexer.at);
                stretch.follows_quote = token.kind == Kind::Quote;
            }
        }
        token = lexer.next(stretch.mode());
    }
}

fn origin_of(first: Token, text: &[u8]) -> Origin {
    use Kind::*;
    match first.kind {
        Number | Constant | Close | Semicolon | Logic | Union | Order | Where => Origin::Number,
        Sign if text.get(first.end).is_some_and(u8::is_ascii_digit) => Origin::Number,
        _ => Origin::Start,
    }
}

fn after_quote(text: &[u8], quote: usize) -> Option<Evidence> {
    // Whatever escaping doubles a quote, it may be the last of them that closes the string.
    let mut lexer = Lexer { text, at: skip(text, quote, |byte| byte == text[quote]) };
    let mut stretch = Stretch::new(Origin::Quote, quote);
    loop {
        let token = lexer.next(Mode::Sql);
        if !stretch.push(token, text) {
            return stretch.finish(token, text);
        }
    }
}
