//! Regular expressions over bytes, in linear time and within one memory budget for the whole program.
//!
//! Most regexes never run, since no request gets past their outline. So loading only reads the shape of a small
//! and ordinary one, and its NFA and lazy DFA are built when it first runs. The PikeVM finds captures, and takes over where
//! the DFA gives up.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::captures::Captures;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use crate::limits;
use crate::outline::Outline;
use crate::shape::Shape;
use crate::syntax::Table;

/// What one lazy DFA may keep, unless its NFA is so large that it needs more to work at all.
const DFA_CACHE_BYTES: usize = 256 << 10;
/// Finding that a regex is too large means compiling it up to the limit. After this many the program is lost
/// anyway, so the others are checked for syntax and compiled only if they are small.
const MOST_OVERSIZED: usize = 3;
const SMALL_REGEX_BYTES: usize = 32 << 10;
const SHORT_TEXT_BYTES: usize = 256;
/// How many states a regex, and all such together, may have for their NFAs to wait. That is about a megabyte, far
/// under any limit, so building one later cannot fail.
const MOST_STATES_PUT_OFF: usize = 4096;
const ALL_STATES_PUT_OFF: usize = 32_768;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegexId(u32);

impl RegexId {
    /// Stands in a signature until the parser has compiled the pattern.
    pub const PENDING: Self = Self(u32::MAX);
}

struct Regex {
    nfa: OnceCell<NFA>,
    outline: Outline,
    last_matched: Cell<bool>,
}

fn nfa_config(captures: bool) -> thompson::Config {
    NFA::config().utf8(false).which_captures(if captures {
        WhichCaptures::All
    } else {
        WhichCaptures::Implicit
    })
}

#[derive(Default)]
pub struct Regexes {
    /// By pattern, and by whether captures are wanted.
    all: Table<(Box<str>, bool), Regex>,
    /// Of the NFAs that were built at once.
    bytes: usize,
    states_put_off: usize,
    /// How many were refused for their compiled size.
    oversized: usize,
    /// Kept because setting one up costs more than compiling a small regex.
    compiler: Option<Box<thompson::Compiler>>,
}

/// Why a pattern was refused, and the part of it at fault if there is one.
pub struct RegexError {
    pub message: String,
    pub part: Option<Range<usize>>,
}

fn parse(pattern: &str) -> Result<Hir, RegexError> {
    ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).map_err(|error| {
        let (cause, span) = match &error {
            regex_syntax::Error::Parse(error) => (error.kind().to_string(), Some(error.span())),
            regex_syntax::Error::Translate(error) => (error.kind().to_string(), Some(error.span())),
            other => (other.to_string(), None),
        };
        let advice = if cause.contains("Unicode not allowed") { "; start the regex with (?u)" } else { "" };
        let part = span.map(|span| span.start.offset..span.end.offset);
        RegexError { message: format!("invalid regex: {cause}{advice}"), part }
    })
}

fn too_large(what: &str, bytes: usize) -> RegexError {
    RegexError { message: format!("{what} more than {} MiB", bytes >> 20), part: None }
}

impl Regexes {
    #[inline(never)]
    pub fn add(&mut self, pattern: &str, captures: bool) -> Result<RegexId, RegexError> {
        let key = (Box::from(pattern), captures);
        if let Some(index) = self.all.get_index_of(&key) {
            return Ok(RegexId(index as u32));
        }
        if pattern.len() > limits::REGEX_TEXT_BYTES {
            let message = format!("a regex may be {} bytes long at most", limits::REGEX_TEXT_BYTES);
            return Err(RegexError { message, part: None });
        }
        let room = MOST_STATES_PUT_OFF.min(ALL_STATES_PUT_OFF - self.states_put_off);
        let shape = Shape::read(pattern).map(|shape| (shape.most_states(), shape));
        let (nfa, shape) = match shape {
            Some((states, shape)) if !captures && states <= room => {
                self.states_put_off += states;
                (OnceCell::new(), shape)
            }
            _ => self.build_now(pattern, captures)?,
        };
        let regex = Regex { nfa, outline: Outline::of(&shape), last_matched: Cell::new(false) };
        Ok(RegexId(self.all.insert_full(key, regex).0 as u32))
    }

    #[inline(never)]
    fn build_now(&mut self, pattern: &str, captures: bool) -> Result<(OnceCell<NFA>, Shape), RegexError> {
        let hir = parse(pattern)?;
        let nfa = self.compile(&hir, captures).inspect_err(|_| self.oversized += 1)?;
        self.bytes += nfa.memory_usage();
        Ok((nfa.into(), Shape::of(&hir)))
    }

    fn nfa(&self, id: RegexId) -> &NFA {
        let ((pattern, _), regex) = self.all.get_index(id.0 as usize).expect("an id from this pool");
        regex.nfa.get_or_init(|| {
            let hir = parse(pattern).ok().expect("only a valid pattern is put off");
            NFA::compiler().configure(nfa_config(false)).build_from_hir(&hir).expect("it is small")
        })
    }

    fn compile(&mut self, hir: &Hir, captures: bool) -> Result<NFA, RegexError> {
        let left = limits::ALL_REGEX_BYTES.saturating_sub(self.bytes);
        let given_up = self.oversized >= MOST_OVERSIZED;
        let refusal = || match left < limits::REGEX_BYTES {
            _ if given_up => RegexError {
                message: "this regex's size was not checked, since earlier ones are too large".into(),
                part: None,
            },
            true => too_large("the regexes together compile to", limits::ALL_REGEX_BYTES),
            false => too_large("this regex compiles to", limits::REGEX_BYTES),
        };
        let config = nfa_config(captures).nfa_size_limit(Some(left.min(if given_up {
            SMALL_REGEX_BYTES
        } else {
            limits::REGEX_BYTES
        })));
        let compiler = self.compiler.get_or_insert_with(|| Box::new(NFA::compiler()));
        let nfa = compiler.configure(config).build_from_hir(hir).map_err(|_| refusal())?;
        // The PikeVM keeps every capture slot for every state, twice.
        let slots = nfa.states().len().saturating_mul(nfa.group_info().slot_len());
        if slots > limits::REGEX_BYTES / 8 {
            return Err(too_large("this regex's groups would take", limits::REGEX_BYTES));
        }
        Ok(nfa)
    }

    /// Builds every NFA that was put off.
    pub fn compiled_bytes(&self) -> usize {
        (0..self.all.len() as u32).map(|id| self.nfa(RegexId(id)).memory_usage()).sum()
    }

    fn get(&self, id: RegexId) -> &Regex {
        &self.all[id.0 as usize]
    }

    pub fn outline(&self, id: RegexId) -> &Outline {
        &self.get(id).outline
    }
}

/// What one regex keeps between searches.
struct Searcher {
    dfa: Option<(DFA, dfa::Cache)>,
    pike: Option<(PikeVM, pikevm::Cache, Captures)>,
    counted_bytes: usize,
}

impl Searcher {
    fn new(nfa: &NFA) -> Box<Self> {
        let config = DFA::config()
            .cache_capacity(DFA_CACHE_BYTES)
            .skip_cache_capacity_check(true)
            .unicode_word_boundary(true)
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(10));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa.clone()).ok();
        let dfa = dfa.map(|dfa| {
            let cache = dfa.create_cache();
            (dfa, cache)
        });
        Box::new(Self { dfa, pike: None, counted_bytes: 0 })
    }

    fn pike(&mut self, nfa: &NFA) -> &mut (PikeVM, pikevm::Cache, Captures) {
        self.pike.get_or_insert_with(|| {
            let vm = PikeVM::new_from_nfa(nfa.clone()).expect("Unicode word data is built in");
            let (cache, captures) = (vm.create_cache(), vm.create_captures());
            (vm, cache, captures)
        })
    }

    fn is_match(&mut self, nfa: &NFA, text: &[u8]) -> bool {
        let input = Input::new(text).earliest(true);
        if let Some((dfa, cache)) = &mut self.dfa
            && let Ok(found) = dfa.try_search_fwd(cache, &input)
        {
            return found.is_some();
        }
        let (vm, cache, _) = self.pike(nfa);
        vm.is_match(cache, input)
    }

    fn bytes(&self) -> usize {
        let dfa = self.dfa.as_ref().map_or(0, |(_, cache)| cache.memory_usage());
        size_of::<Self>() + dfa + self.pike.as_ref().map_or(0, |(_, cache, _)| cache.memory_usage())
    }
}

/// The working memory of all of a program's regexes.
#[derive(Default)]
pub struct Searchers {
    all: Vec<Option<Box<Searcher>>>,
    bytes: usize,
}

impl Searchers {
    fn with<T>(
        &mut self,
        regexes: &Regexes,
        id: RegexId,
        search: impl FnOnce(&mut Searcher, &NFA) -> T,
    ) -> T {
        if self.bytes > limits::REGEX_CACHE_BYTES {
            self.all.clear();
            self.bytes = 0;
        }
        self.all.resize_with(regexes.all.len(), || None);
        let nfa = regexes.nfa(id);
        let searcher = self.all[id.0 as usize].get_or_insert_with(|| Searcher::new(nfa));
        let result = search(searcher, nfa);
        let bytes = searcher.bytes();
        self.bytes = self.bytes - std::mem::replace(&mut searcher.counted_bytes, bytes) + bytes;
        result
    }

    pub fn is_match(&mut self, regexes: &Regexes, id: RegexId, text: &[u8]) -> bool {
        self.with(regexes, id, |searcher, nfa| searcher.is_match(nfa, text))
    }

    /// The same answer, for which the regex's outline is asked first.
    pub fn screen_and_match(&mut self, regexes: &Regexes, id: RegexId, text: &[u8]) -> bool {
        let Regex { outline, last_matched, .. } = regexes.get(id);
        // Screening only delays a regex that most requests match.
        let is_likely = last_matched.get() && text.len() <= SHORT_TEXT_BYTES;
        last_matched.set((is_likely || outline.admits(text)) && self.is_match(regexes, id, text));
        last_matched.get()
    }

    /// Reports each group of the first match, the whole match first. A group that took no part is empty.
    pub fn capture(
        &mut self,
        regexes: &Regexes,
        id: RegexId,
        text: &[u8],
        group: impl FnMut(Range<usize>),
    ) -> bool {
        self.with(regexes, id, |searcher, nfa| {
            if !searcher.is_match(nfa, text) {
                return false;
            }
            let (vm, cache, captures) = searcher.pike(nfa);
            vm.captures(cache, text, captures);
            captures.iter().map(|span| span.map_or(0..0, |span| span.range())).for_each(group);
            true
        })
    }
}
