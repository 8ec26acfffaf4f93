//! A list that can change after its programs are compiled, and that several programs share.
//!
//! A [`Set`] merges its ranges, after which none can be taken out again. These keep each entry apart.

use std::cell::RefCell;
use std::rc::Rc;

use crate::address::{self, Number};
use crate::sets::{ListKind, Set, suffixes};
use crate::similar::Hashes;
use crate::syntax::{Bytes, Distinct, Table};

struct Entry<Bound> {
    range: (Bound, Bound),
    listed: bool,
    /// The highest point that this entry or an earlier one covers.
    reach: Option<Bound>,
}

/// Inclusive ranges in order, which may overlap.
#[derive(Default)]
struct Intervals<Bound>(Vec<Entry<Bound>>);

impl<Bound: Ord + Copy> Intervals<Bound> {
    fn of(mut ranges: Vec<(Bound, Bound)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup();
        let mut reach = None;
        let entry = |range: (Bound, Bound)| {
            reach = reach.max(Some(range.1));
            Entry { range, listed: true, reach }
        };
        Self(ranges.into_iter().map(entry).collect())
    }

    fn find(&self, range: (Bound, Bound)) -> Result<usize, usize> {
        self.0.binary_search_by_key(&range, |entry| entry.range)
    }

    fn lists(&self, range: (Bound, Bound)) -> bool {
        self.find(range).is_ok_and(|at| self.0[at].listed)
    }

    fn covers(&self, point: Bound) -> bool {
        let started = self.0.partition_point(|entry| entry.range.0 <= point);
        self.0[..started].last().is_some_and(|entry| entry.reach >= Some(point))
    }

    /// Only the entries that start inside this one can have their reach changed.
    fn mark(&mut self, at: usize, listed: bool) {
        self.0[at].listed = listed;
        let mut reach = self.0[..at].last().and_then(|entry| entry.reach);
        for (distance, entry) in self.0[at..].iter_mut().enumerate() {
            reach = reach.max(entry.listed.then_some(entry.range.1));
            if distance > 0 && entry.reach == reach {
                break;
            }
            entry.reach = reach;
        }
    }
}

/// Additions are kept apart, so that one never moves the long list.
#[derive(Default)]
struct Ranges<Bound> {
    original: Intervals<Bound>,
    added: Intervals<Bound>,
}

impl<Bound: Ord + Copy + Default> Ranges<Bound> {
    fn of(ranges: Vec<(Bound, Bound)>) -> Self {
        Self { original: Intervals::of(ranges), added: Intervals::default() }
    }

    fn overrule(&mut self, range: (Bound, Bound), listed: Option<bool>) {
        if let Ok(at) = self.original.find(range) {
            return self.original.mark(at, listed.unwrap_or(true));
        }
        match (self.added.find(range), listed == Some(true)) {
            (Err(at), true) => {
                self.added.0.insert(at, Entry { range, listed: true, reach: None });
                self.added.mark(at, true);
            }
            (Ok(at), false) => {
                self.added.mark(at, false);
                self.added.0.remove(at);
            }
            _ => {}
        }
    }

    fn lists(&self, range: (Bound, Bound)) -> bool {
        self.original.lists(range) || self.added.lists(range)
    }

    fn covers(&self, point: Bound) -> bool {
        self.original.covers(point) || self.added.covers(point)
    }
}

#[derive(Default)]
struct Names {
    original: Distinct<Bytes>,
    overruled: Table<Bytes, bool>,
}

impl Names {
    fn overrule(&mut self, name: Bytes, listed: Option<bool>) {
        match listed {
            Some(listed) => self.overruled.insert(name, listed),
            None => self.overruled.swap_remove(&name),
        };
    }

    fn lists(&self, name: &[u8]) -> bool {
        self.overruled.get(name).copied().unwrap_or_else(|| self.original.contains(name))
    }

    fn is_unused(&self) -> bool {
        self.original.is_empty() && self.overruled.is_empty()
    }
}

/// The same parts as a [`Set`].
#[derive(Default)]
struct Contents {
    narrow: Ranges<i64>,
    wide: Ranges<u128>,
    strings: Names,
    domains: Names,
    hashes: Option<Box<Hashes>>,
}

/// A clone is the same list.
#[derive(Clone)]
pub struct LiveList {
    kind: ListKind,
    contents: Rc<RefCell<Contents>>,
}

impl LiveList {
    #[must_use]
    pub fn new(kind: ListKind) -> Self {
        Self::within(kind, None)
    }

    /// The distance is that of a `similar` list.
    #[must_use]
    pub fn within(kind: ListKind, distance: Option<u32>) -> Self {
        let contents = Contents { hashes: Set::for_list(kind, distance).hashes, ..Contents::default() };
        Self { kind, contents: Rc::new(contents.into()) }
    }

    #[must_use]
    pub fn kind(&self) -> ListKind {
        self.kind
    }

    /// Starts again from these items. Returns the positions of those that are faulty, and why.
    pub fn fill<'a>(&self, items: impl Iterator<Item = &'a str>) -> Vec<(Option<usize>, String)> {
        let mut set = Set::for_list(self.kind, self.with_hashes(|hashes| hashes.distance));
        let faults = set.add_list_items(self.kind, items);
        *self.contents.borrow_mut() = Contents {
            narrow: Ranges::of(set.narrow),
            wide: Ranges::of(set.wide),
            strings: Names { original: set.strings, overruled: Table::default() },
            domains: Names { original: set.domains, overruled: Table::default() },
            hashes: set.hashes,
        };
        faults
    }

    /// A faulty item is the empty set.
    fn read(&self, item: &str) -> Set {
        let mut set = Set::default();
        set.add_list_item(self.kind, item).ok();
        set
    }

    /// Puts an entry in or takes it out. `None` leaves it as the list was filled.
    pub fn overrule(&self, item: &str, listed: Option<bool>) {
        if let Some(hashes) = &mut self.contents.borrow_mut().hashes {
            return hashes.overrule(item, listed);
        }
        let (item, mut contents) = (self.read(item), self.contents.borrow_mut());
        item.narrow.into_iter().for_each(|range| contents.narrow.overrule(range, listed));
        item.wide.into_iter().for_each(|range| contents.wide.overrule(range, listed));
        item.strings.into_iter().for_each(|name| contents.strings.overrule(name, listed));
        item.domains.into_iter().for_each(|name| contents.domains.overrule(name, listed));
    }

    /// Whether this very entry is listed.
    #[must_use]
    pub fn lists(&self, item: &str) -> bool {
        if let Some(listed) = self.with_hashes(|hashes| hashes.has_entry(item, 0)) {
            return listed;
        }
        let (item, contents) = (self.read(item), self.contents.borrow());
        item.narrow.iter().any(|&range| contents.narrow.lists(range))
            || item.wide.iter().any(|&range| contents.wide.lists(range))
            || item.strings.iter().any(|name| contents.strings.lists(name))
            || item.domains.iter().any(|name| contents.domains.lists(name))
    }

    /// Whether `in` would be true of this item, or of both ends of this range.
    #[must_use]
    pub fn covers(&self, item: &str) -> bool {
        if let Some(covered) = self.with_hashes(|hashes| hashes.has_entry(item, hashes.distance)) {
            return covered;
        }
        let (item, contents) = (self.read(item), self.contents.borrow());
        item.narrow.iter().any(|&(low, high)| contents.narrow.covers(low) && contents.narrow.covers(high))
            || item.wide.iter().any(|&(low, high)| contents.wide.covers(low) && contents.wide.covers(high))
            || item.strings.iter().any(|name| self.has_string(name))
            || item.domains.iter().any(|name| suffixes(name).any(|suffix| contents.domains.lists(suffix)))
    }

    /// Trades contents with another list, for every program that reads either.
    pub fn swap(&self, other: &Self) {
        self.contents.swap(&other.contents);
    }

    pub(crate) fn with_hashes<T>(&self, read: impl FnOnce(&Hashes) -> T) -> Option<T> {
        self.contents.borrow().hashes.as_deref().map(read)
    }

    pub(crate) fn has_int(&self, number: i64) -> bool {
        self.contents.borrow().narrow.covers(number)
    }

    pub(crate) fn has_address(&self, octets: &[u8]) -> bool {
        match address::number(octets) {
            Number::V4(bits) => self.has_int(bits.into()),
            Number::V6(bits) => self.contents.borrow().wide.covers(bits),
        }
    }

    pub(crate) fn has_string(&self, text: &[u8]) -> bool {
        let Contents { strings, domains, .. } = &*self.contents.borrow();
        strings.lists(text) || !domains.is_unused() && suffixes(text).any(|suffix| domains.lists(suffix))
    }
}
