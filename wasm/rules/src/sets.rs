//! What stands right of `in`: a set in braces, or a named list.

use std::net::IpAddr;

use crate::address::{self, Number};
use crate::limits;
use crate::live::LiveList;
use crate::problem::excerpt;
use crate::similar::Hashes;
use crate::syntax::{Bytes, Distinct};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Ip,
    Asn,
    Hostname,
    /// Exact strings, in which `*` is a star.
    String,
    /// Texts or their hashes, which stand for their near-duplicates too.
    Similar,
}

impl ListKind {
    pub(crate) const ALL: [Self; 5] = [Self::Ip, Self::Asn, Self::Hostname, Self::String, Self::Similar];

    #[must_use]
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| format!("{kind:?}").to_lowercase() == name)
    }

    pub(crate) fn item_type(self) -> Type {
        match self {
            Self::Ip => Type::IP,
            Self::Asn => Type::INT,
            Self::Hostname | Self::String | Self::Similar => Type::STRING,
        }
    }
}

/// Inclusive ranges. [`Set::finish`] leaves them sorted and apart.
pub type Ranges<Bound> = Vec<(Bound, Bound)>;

fn merge<Bound: Ord + Copy>(ranges: &mut Ranges<Bound>) {
    ranges.sort_unstable_by_key(|range| range.0);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        if overlaps {
            kept.1 = kept.1.max(next.1);
        }
        overlaps
    });
    ranges.shrink_to_fit();
}

fn covers<Bound: Ord + Copy>(ranges: &Ranges<Bound>, point: Bound) -> bool {
    ranges.get(ranges.partition_point(|range| range.1 < point)).is_some_and(|range| range.0 <= point)
}

#[derive(Default)]
pub struct Set {
    /// Integers, or IPv4 addresses.
    pub narrow: Ranges<i64>,
    /// IPv6 addresses.
    pub wide: Ranges<u128>,
    pub strings: Distinct<Bytes>,
    /// From a hostname list's `*.example.com`, as `.example.com`.
    pub domains: Distinct<Bytes>,
    /// All that a `similar` list has.
    pub hashes: Option<Box<Hashes>>,
    /// Stands in for all of the above.
    pub live: Option<LiveList>,
}

/// No hostname is longer, so no longer suffix needs looking up.
const HOSTNAME_BYTES: usize = 255;

/// The ends of a hostname that start with a dot.
pub fn suffixes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = text.len().saturating_sub(HOSTNAME_BYTES)..text.len();
    starts.map(|at| &text[at..]).filter(|suffix| suffix[0] == b'.')
}

impl Set {
    /// Only a `similar` list has a distance.
    pub fn for_list(kind: ListKind, distance: Option<u32>) -> Self {
        Self {
            hashes: (kind == ListKind::Similar).then(|| Box::new(Hashes::within(distance))),
            ..Self::default()
        }
    }

    pub fn add_addresses(&mut self, range: (IpAddr, IpAddr)) {
        match range {
            (IpAddr::V4(low), IpAddr::V4(high)) => {
                self.narrow.push((low.to_bits().into(), high.to_bits().into()))
            }
            (IpAddr::V6(low), IpAddr::V6(high)) => self.wide.push((low.to_bits(), high.to_bits())),
            _ => unreachable!("the ends of a range are of one family"),
        }
    }

    pub fn add_list_item(&mut self, kind: ListKind, item: &str) -> Result<(), String> {
        match kind {
            ListKind::Ip => self.add_addresses(address::parse_range(item)?),
            ListKind::Asn => {
                let number: u32 =
                    item.parse().map_err(|_| "an AS number is a whole number from 0 to 4294967295")?;
                self.narrow.push((number.into(), number.into()));
            }
            ListKind::Hostname => {
                match item.strip_prefix('*').filter(|domain| domain.starts_with('.')) {
                    Some(domain) => self.domains.insert(domain.as_bytes().into()),
                    None => self.strings.insert(item.as_bytes().into()),
                };
            }
            ListKind::String => {
                self.strings.insert(item.as_bytes().into());
            }
            ListKind::Similar => {
                self.hashes.get_or_insert_with(|| Box::new(Hashes::within(None))).add(item)?
            }
        }
        Ok(())
    }

    /// Returns the position of each faulty item, and why.
    pub fn add_list_items<'a>(
        &mut self,
        kind: ListKind,
        items: impl Iterator<Item = &'a str>,
    ) -> Vec<(Option<usize>, String)> {
        let faults = items.enumerate().filter_map(|(index, item)| {
            let cause = self.add_list_item(kind, item).err()?;
            Some((Some(index), format!("`{}`: {cause}", excerpt(item))))
        });
        faults.take(limits::PROBLEMS).collect()
    }

    pub fn finish(mut self) -> Self {
        merge(&mut self.narrow);
        merge(&mut self.wide);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.live.is_none()
            && self.narrow.is_empty()
            && self.wide.is_empty()
            && self.strings.is_empty()
            && self.domains.is_empty()
            && self.hashes.as_ref().is_none_or(|hashes| hashes.is_empty())
    }

    /// `None` unless this is a `similar` list.
    #[inline]
    pub fn with_hashes<T>(&self, read: impl FnOnce(&Hashes) -> T) -> Option<T> {
        match &self.live {
            Some(live) => live.with_hashes(read),
            None => self.hashes.as_deref().map(read),
        }
    }

    pub fn has_int(&self, number: i64) -> bool {
        self.live.as_ref().map_or_else(|| covers(&self.narrow, number), |live| live.has_int(number))
    }

    pub fn has_address(&self, octets: &[u8]) -> bool {
        if let Some(live) = &self.live {
            return live.has_address(octets);
        }
        match address::number(octets) {
            Number::V4(bits) => covers(&self.narrow, bits.into()),
            Number::V6(bits) => covers(&self.wide, bits),
        }
    }

    pub fn has_string(&self, text: &[u8]) -> bool {
        if let Some(live) = &self.live {
            return live.has_string(text);
        }
        self.strings.contains(text)
            || !self.domains.is_empty() && suffixes(text).any(|suffix| self.domains.contains(suffix))
    }
}
