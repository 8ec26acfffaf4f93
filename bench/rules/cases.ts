// Rulesets and requests beyond the generated workload: published, large and hostile ones.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { everydayText, expressionsOf, type Workload } from "./workload.ts";

export interface Case {
  label: string;
  rules: string[];
  requests: Workload["requests"];
}

const BODY_BYTES = 131_072;
const BODY = "http.request.body.raw";
const SEARCHED = [
  "http.request.uri.path",
  "http.request.uri.query",
  "http.user_agent",
  "http.referer",
  "http.cookie",
];

export function published(data: string | undefined, { requests }: Workload): Case | undefined {
  const path = data && join(data, "rules/published.jsonl");
  if (!path || !existsSync(path)) return undefined;
  const lines = readFileSync(path, "utf8").trim().split("\n");
  const rules = lines.map((line) => JSON.parse(line)).flatMap((rule) => (rule.valid ? rule.expression : []));
  const usual = { "http.request.version": "HTTP/2", "cf.threat_score": 0 };
  return {
    label: `${rules.length} published rules`,
    rules,
    requests: requests.map((request) => ({ ...request, ...usual })),
  };
}

function needlesIn(rules: string[]): string[] {
  return rules.flatMap((rule) => Array.from(rule.matchAll(/ contains "([^"]+)"/g), ([, needle]) => needle));
}

const onBody = (needles: string[]) => needles.map((needle) => `${BODY} contains ${JSON.stringify(needle)}`);
const fill = (text: string, length: number) => text.repeat(Math.ceil(length / text.length)).slice(0, length);

export function largeBody(workload: Workload, count: number): Case {
  const needles = needlesIn(expressionsOf(workload)).slice(0, count);
  const body = everydayText(workload, BODY_BYTES - needles[0].length) + needles[0];
  return {
    label: `128 KB body, ${count} \`contains\` rules`,
    rules: onBody(needles),
    requests: [{ [BODY]: body }],
  };
}

/** Every needle with its last byte spoilt, over and over, in 8 KB of each searched field. */
export function nearMisses(workload: Workload): Case {
  const rules = expressionsOf(workload);
  const stuffed = SEARCHED.map((field) => {
    const needles = needlesIn(rules.filter((rule) => rule.includes(field)));
    return [field, fill(`${needles.map((needle) => needle.slice(0, -1)).join("~")}~`, 8192)];
  });
  const request = { ...workload.requests[0], ...Object.fromEntries(stuffed) };
  return { label: `Near misses, ${rules.length.toLocaleString("en-US")} rules`, rules, requests: [request] };
}

/** The worst for the index, which ignores case until it confirms: every position is a candidate for every rule. */
export function denseNearMisses(count: number): Case {
  const needles = Array.from({ length: count }, (_, index) => "A".repeat(5 + index));
  const label = `Near misses at every byte of 128 KB, ${count} rules`;
  return { label, rules: onBody(needles), requests: [{ [BODY]: "a".repeat(BODY_BYTES) }] };
}

/** Each rule is for one of 50 hosts, so the plain evaluator searches the body for only one needle in 50. */
export function guardedNearMisses(workload: Workload): Case {
  const needles = needlesIn(expressionsOf(workload)).slice(0, 1000);
  const rules = onBody(needles).map((rule, index) => `http.host eq "${index % 50}.example" and ${rule}`);
  const body = fill(`${needles.map((needle) => needle.slice(0, -1)).join("~")}~`, BODY_BYTES);
  const label = `Near misses in 128 KB, ${rules.length.toLocaleString("en-US")} rules across 50 hosts`;
  return { label, rules, requests: [{ "http.host": "7.example", [BODY]: body }] };
}

const HOST = "http.host";
const AGENT = "http.user_agent";
const PATH = "http.request.uri.path";

/** Rulesets for which the plain evaluator has little to do, so that anything done in advance is lost. */
export function easyToWalk(workload: Workload): Case[] {
  const all = expressionsOf(workload);
  const words = needlesIn(all).filter((needle) => /^[a-z]{7,}$/.test(needle));
  const each = (count: number, rule: (word: string, index: number) => string) =>
    words.slice(0, count).map(rule);
  const anyOf = (count: number, field: string) =>
    each(count, (word) => `${field} contains "${word}"`).join(" or ");
  const otherHost = (index = 0) => `${HOST} eq "${index}.example"`;
  const text = everydayText(workload, BODY_BYTES);
  const small = (label: string, rules: string[]) => ({ label, rules, requests: workload.requests });
  const large = (label: string, rules: string[], body = text) => ({
    label: `128 KB body, ${label}`,
    rules,
    requests: [{ ...workload.requests[0], [BODY]: body }],
  });
  const searches = (count: number) => onBody(words.slice(0, count));
  const misses = `${words
    .slice(0, 20)
    .map((word) => word.slice(0, -1))
    .join("~")}~`;
  return [
    ...[1, 2, 3, 5].map((count) => small(`${count} rule${count > 1 ? "s" : ""}`, all.slice(0, count))),
    small("1 `eq` rule", [otherHost()]),
    small("1 address rule", ["ip.src in {192.0.2.0/24}"]),
    small("1 anchored regex", [`${PATH} matches "^/admin/.*[.]php$"`]),
    small("1 regex that most requests match", [`${AGENT} matches "Mozilla/[0-9]"`]),
    small("40 `contains` behind another host", [`${otherHost()} and (${anyOf(40, AGENT)})`]),
    ...[5, 20, 100].map((count) =>
      small(
        `${count} rules behind other hosts`,
        each(
          count,
          (word, index) =>
            `${otherHost(index)} and ${[AGENT, PATH, "http.cookie"][index % 3]} contains "${word}"`,
        ),
      ),
    ),
    small(
      "100 `ne` rules",
      each(100, (word) => `${HOST} ne "${word}"`),
    ),
    small(
      "100 rules with nothing to index",
      each(100, (_, index) => `ip.src.asnum & ${2 ** 20 + index * 2 ** 21}`),
    ),
    small(
      "100 rules that all match",
      each(100, (_, index) => `ip.src.asnum gt ${index}`),
    ),
    ...[1, 3, 14, 20].map((count) =>
      large(`${count} \`contains\` rule${count > 1 ? "s" : ""}`, searches(count)),
    ),
    large(
      "20 needles at its start",
      searches(20),
      (words.slice(0, 20).join(" ") + text).slice(0, BODY_BYTES),
    ),
    large("20 rules, near misses at its end", searches(20), text.slice(0, -16_384) + fill(misses, 16_384)),
    large(
      "100 rules met by their first clause",
      each(100, (word) => `ssl or ${BODY} contains "${word}"`),
    ),
    large(
      "100 rules behind a function",
      each(100, (word) => `lower(${HOST}) eq "a.example" and ${BODY} contains "${word}"`),
    ),
    large(
      "100 decoding rules behind other hosts",
      each(100, (word, index) => `${otherHost(index)} and url_decode(${BODY}) contains "${word}"`),
    ),
    large(
      "1 regex behind 20 other hosts",
      each(20, (_, index) => `${otherHost(index)} and ${BODY} matches "[A-Z]{40}"`),
    ),
    large(
      "20 anchored regexes",
      each(20, (word) => `${BODY} matches "^<[?]xml.*${word}"`),
    ),
    large(
      "20 anchored wildcards",
      each(20, (word) => `${BODY} wildcard "<*${word}*"`),
    ),
    large("1 regex whose literal comes last", [`${BODY} matches "${words[0]}[0-9]"`], text + words[0]),
  ];
}
