//! IP addresses, which the engine holds as their 4 or 16 octets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// An address as a number. The families never compare.
#[derive(Clone, Copy)]
pub enum Number {
    V4(u32),
    V6(u128),
}

#[inline]
pub fn number(octets: &[u8]) -> Number {
    match <[u8; 4]>::try_from(octets) {
        Ok(four) => Number::V4(u32::from_be_bytes(four)),
        Err(_) => Number::V6(u128::from_be_bytes(octets.try_into().expect("an address is 4 or 16 octets"))),
    }
}

pub fn from_octets(octets: &[u8]) -> IpAddr {
    match number(octets) {
        Number::V4(bits) => Ipv4Addr::from_bits(bits).into(),
        Number::V6(bits) => Ipv6Addr::from_bits(bits).into(),
    }
}

pub fn with_octets<T>(address: IpAddr, read: impl FnOnce(&[u8]) -> T) -> T {
    match address {
        IpAddr::V4(address) => read(&address.octets()),
        IpAddr::V6(address) => read(&address.octets()),
    }
}

/// A client's address. The standard parser takes as long as fifty rules, so it gets only the rarer forms.
pub fn parse(text: &[u8]) -> Option<IpAddr> {
    let dotted = || numbers::<4, 10>(text, b'.', 0xff).map(|octets| octets.map(|octet| octet as u8).into());
    let in_full = || numbers::<8, 16>(text, b':', 0xffff).map(IpAddr::from);
    dotted().or_else(in_full).or_else(|| str::from_utf8(text).ok()?.parse().ok())
}

/// Exactly `COUNT` numbers, none with a leading zero.
#[inline]
fn numbers<const COUNT: usize, const RADIX: u32>(
    text: &[u8],
    separator: u8,
    most: u32,
) -> Option<[u16; COUNT]> {
    let mut numbers = [0; COUNT];
    let (mut at, mut number) = (0, None);
    for &byte in text {
        if byte == separator {
            *numbers.get_mut(at)? = number.take()? as u16;
            at += 1;
        } else {
            let longer = number.unwrap_or(0) * RADIX + char::from(byte).to_digit(RADIX)?;
            number = Some((number != Some(0) && longer <= most).then_some(longer)?);
        }
    }
    *numbers.get_mut(at).filter(|_| at + 1 == COUNT)? = number? as u16;
    Some(numbers)
}

/// The first and last address of the block of that prefix length. `None` if the family has fewer bits.
pub fn block(address: IpAddr, prefix: u32) -> Option<(IpAddr, IpAddr)> {
    match address {
        IpAddr::V4(address) if prefix <= 32 => {
            let host = Ipv4Addr::from_bits(u32::MAX.unbounded_shr(prefix));
            Some(((address & !host).into(), (address | host).into()))
        }
        IpAddr::V6(address) if prefix <= 128 => {
            let host = Ipv6Addr::from_bits(u128::MAX.unbounded_shr(prefix));
            Some(((address & !host).into(), (address | host).into()))
        }
        _ => None,
    }
}

/// Reads an address, a CIDR block or `low..high` as its first and last address.
pub fn parse_range(text: &str) -> Result<(IpAddr, IpAddr), String> {
    let parse = |text: &str| text.parse::<IpAddr>().map_err(|_| "this is not an IP address".to_owned());
    if let Some((low, high)) = text.split_once("..") {
        let (low, high) = (parse(low)?, parse(high)?);
        if low.is_ipv4() != high.is_ipv4() {
            return Err("a range cannot mix IPv4 and IPv6".into());
        }
        return if low <= high {
            Ok((low, high))
        } else {
            Err(format!("this range runs backwards; write {high}..{low}"))
        };
    }
    let Some((base, prefix)) = text.split_once('/') else {
        return parse(text).map(|address| (address, address));
    };
    // A block may leave out trailing zeros, as in 198.51.100/24.
    let zeros = if base.contains(':') { 0 } else { 4usize.saturating_sub(base.split('.').count()) };
    let base = if zeros == 0 { parse(base)? } else { parse(&format!("{base}{}", ".0".repeat(zeros)))? };
    let bits = prefix.parse().ok().filter(|_| !prefix.starts_with('+'));
    match bits.and_then(|bits| block(base, bits)) {
        Some((first, last)) if first == base => Ok((first, last)),
        Some((first, _)) => Err(format!("this block has host bits set; write {first}/{prefix}")),
        None => Err(format!("a prefix length runs from 0 to {}", if base.is_ipv4() { 32 } else { 128 })),
    }
}
