//! A list that is changed in place, against one that is built again from the same entries.

use std::collections::BTreeMap;

use merlon_rules::{Builder, Field, ListKind, LiveList, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use wasm_bindgen_test::wasm_bindgen_test;

use crate::{for_all, matches, request_with};

fn agrees_with_rebuilding(
    kind: ListKind,
    filter: &str,
    item: impl Strategy<Value = String> + Clone,
    requests: impl Fn() -> Vec<Request>,
) {
    let edits = vec((item.clone(), any::<Option<bool>>()), 1..12);
    for_all(150, (vec(item, 0..10), edits), |(original, edits)| {
        let list = LiveList::new(kind);
        prop_assert_eq!(list.fill(original.iter().map(String::as_str)), []);
        let mut builder = Builder::default();
        prop_assert_eq!(builder.add_live_list("list", &list, original.len()), None);
        builder.add_filter(0, filter).unwrap();
        let mut changed = builder.compile();

        let mut verdicts: BTreeMap<_, _> = original.iter().map(|item| (item.clone(), true)).collect();
        for (item, listed) in edits {
            list.overrule(&item, listed);
            let listed = listed.unwrap_or(original.contains(&item));
            prop_assert_eq!(list.lists(&item), listed);
            verdicts.insert(item, listed);

            let items: Vec<_> = verdicts.iter().filter_map(|(item, listed)| listed.then_some(item)).collect();
            let mut builder = Builder::default();
            builder.add_list("list", kind, &items);
            builder.add_filter(0, filter).unwrap();
            let mut rebuilt = builder.compile();
            for mut request in requests() {
                prop_assert_eq!(matches(&mut changed, &mut request), matches(&mut rebuilt, &mut request));
            }
        }
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn overlapping_ranges_come_and_go() {
    let range = (select(&["0.0.0.", "::"][..]), 0..6u8, 0..5u8)
        .prop_map(|(family, low, width)| format!("{family}{low}..{family}{}", low + width));
    let request = |text: String| {
        let mut request = Request::default();
        let address = request.heap.address(text.parse().unwrap());
        request.set(Field::named("ip.src").unwrap(), address);
        request
    };
    let points = || (0..11).flat_map(|n| [format!("0.0.0.{n}"), format!("::{n}")]).map(request).collect();
    agrees_with_rebuilding(ListKind::Ip, "ip.src in $list", range, points);
}

#[wasm_bindgen_test(unsupported = test)]
fn names_and_their_wildcards_come_and_go() {
    let name = select(&["a", "b.a", "*.a", "*.b.a", "c.b.a", "b"][..]).prop_map(String::from);
    let hosts = || {
        ["a", "b.a", "c.b.a", "c.a", "b", ""]
            .map(|host| request_with(&[(Field::Host, host.as_bytes())]))
            .into()
    };
    agrees_with_rebuilding(ListKind::Hostname, "http.host in $list", name, hosts);
}
