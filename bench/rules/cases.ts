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
