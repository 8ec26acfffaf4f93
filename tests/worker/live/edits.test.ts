import { expect, test } from "vitest";
import { Log } from "../../../worker/cache/purge/log.ts";
import { editsOf, POOLS } from "../../../worker/live/edits.ts";
import { decode, keyOf } from "../../../worker/live/records.ts";

const NOW = 1_800_000_000_000;
const address = (n) => `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
const many = (count, each, from = 0) => Array.from({ length: count }, (_, n) => each(from + n));
const ban = (n) => ({ kind: "ban", address: address(n), until: NOW + 60_000, reason: "a flood of logins" });
const offence = (n) => ({
  address: address(n),
  reason: "5 blocks within 60 s, the last by attack-score",
  seconds: 600 + n,
  maxSeconds: 1e6,
});

function logWith(...writes) {
  const log = new Log();
  const write = (change, now = NOW) =>
    log.write({ name: "live", edits: editsOf(log.records.values(), change, now) }, now);
  for (const each of writes) write(each);
  return { write, held: () => [...log.records.values()].flatMap((record) => decode(record) ?? []) };
}

test("a write past a cap is refused whole, until some expire", () => {
  const log = logWith({ put: many(POOLS.bans.records - 1, ban) });
  expect(() => log.write({ put: [ban(9000), ban(9001)] })).toThrow("room for 2000 bans");
  expect(log.held()).toHaveLength(1999);
  log.write({ put: [{ ...ban(9000), until: NOW + 120_000 }] }, NOW + 60_000);
  expect(log.held()).toHaveLength(1);
});

test("text counts toward a cap in bytes", () => {
  const entry = (n) => ({ kind: "entry", list: "a", item: `${n}${"語".repeat(2000)}`, listed: true });
  expect(() => logWith({ put: many(30, entry) })).toThrow("640 KB");
});

test("automatic bans make way for one another, soonest to end first, and never take the owner's room", () => {
  const log = logWith({ offences: many(2500, offence) }, { put: many(2000, ban, 5000) });
  const automatic = log
    .held()
    .filter(({ offence }) => offence)
    .map((each) => each.address);
  expect(automatic.sort()).toEqual(many(2000, address, 500).sort());
});

test("every pool can be full at once", () => {
  expect(Object.values(POOLS).reduce((sum, { kilobytes }) => sum + kilobytes, 0)).toBeLessThanOrEqual(1600);
  const entry = (n) => ({ kind: "entry", list: "blocked", item: address(n), listed: true });
  const log = logWith(
    { offences: many(2000, offence) },
    { put: many(2000, ban, 5000) },
    { put: many(5000, entry) },
  );
  expect(log.held()).toHaveLength(9000);
});

test("an automatic ban leaves the owner's alone, and an undo leaves a newer change alone", () => {
  const log = logWith({ put: [ban(1)] });
  const [first] = log.held();
  log.write({ offences: [offence(1)] });
  expect(log.held()).toMatchObject([{ id: first.id, until: first.until }]);
  log.write({ put: [{ ...ban(1), reason: "newer" }] });
  log.write({ remove: [[keyOf(first), first.id]] });
  expect(log.held()).toMatchObject([{ reason: "newer" }]);
});
