import { expect, test } from "vitest";
import { parseConfig } from "../../../worker/config/parse.ts";
import { Engine } from "../../../worker/engine/engine.ts";
import { LiveLists } from "../../../worker/engine/live-lists.ts";
import { compilePolicy } from "../../../worker/policy/snapshot.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";
import { engine } from "../../support/edge.ts";
import { rule } from "../../support/rules.ts";

const ITEMS = ["a", "b", "c", "d", "e"];

test("every earlier version of a list can be shown again, in any order", () => {
  let seed = 7;
  const below = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const lists = new LiveLists(new Engine(engine, 0), { list: { kind: "string", items: [] } }, ["list"]);
  const history = [{ version: lists.latest, filled: undefined, overruled: {} }];
  for (let step = 0; step < 300; step++) {
    const { filled, overruled } = history.at(-1);
    const [item, listed] = [ITEMS[below(5)], [true, false, undefined][below(3)]];
    const items = below(4) === 0 ? ITEMS.filter(() => below(2)) : undefined;
    lists.change([items ? { list: "list", filling: { items } } : { list: "list", item, listed }]);
    const next = items
      ? { filled: items, overruled }
      : { filled, overruled: { ...overruled, [item]: listed } };
    history.push({ version: lists.latest, ...next });

    for (const then of [
      history.at(-1 - below(Math.min(4, history.length))),
      history[below(history.length)],
    ]) {
      const expected = ITEMS.filter((each) => then.overruled[each] ?? then.filled?.includes(each));
      expect(ITEMS.filter((each) => lists.covers("list", each, then.version))).toEqual(expected);
      expect(lists.isUnloaded("list")).toBe(then.filled === undefined);
    }
  }
});

test("retired programs give their memory back", () => {
  const host = new Engine(engine, 0);
  const program = {
    lists: {},
    groups: [[`http.host in {${Array.from({ length: 2000 }, (_, n) => `"host-${n}"`).join(" ")}}`]],
    values: [],
  };
  const bytesAfter = (loads) => {
    for (let count = 0; count < loads; count++) host.load(program).retire();
    return host.run(({ wasm }) => wasm.memory.buffer.byteLength);
  };
  const settled = bytesAfter(10);
  expect(bytesAfter(50) - settled).toBeLessThan(2 ** 20);
});

const FEED = { url: "https://lists.example/partners.txt" };

test.each([
  [[rule("block", "not ip.src in $partners")], 0, 1],
  [[rule("skip", "ip.src in $partners"), rule("block", "true")], 0, 1],
  [[rule("block", 'ip.src in $partners or http.host ne ""')], 1, 1],
  [[rule("block", "true"), rule("skip", "ip.src in $partners")], 1, 1],
])("%j stops a stranger %i times before its feed loads, and %i after", (rules, before, after) => {
  const policy = compilePolicy(parseConfig({ lists: { partners: FEED }, rules }), new Engine(engine, 0));
  const stops = () => {
    const exchange = policy.open(offlineRequest({ url: "/" }), null, {}, {});
    policy.matchFirewallRules(exchange);
    return exchange.checks.length;
  };
  expect(stops()).toBe(before);
  policy.lists.change([{ list: "partners", filling: { items: ["192.0.2.1"] } }]);
  expect(stops()).toBe(after);
});

test.each([
  [FEED, "give this feed a `kind`"],
  [{ ...FEED, kind: "redirect" }, "cannot hold redirects"],
  [{ ...FEED, items: [] }, "or else `url`"],
  [{ url: "file:///etc/passwd" }, "must be a URL"],
  [{ items: [], refresh: 60 }, "for a list with a `url`"],
])("the feed %j is refused", (partners, cause) => {
  expect(() => parseConfig({ lists: { partners } })).toThrow(cause);
});
