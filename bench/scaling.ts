import { loadEngineModule } from "../cli/package.ts";
import { readAccessLine } from "../cli/replay/access-log.ts";
import { instantiate } from "../wasm/pkg/engine.js";
import { templatePath, templateText, templateUrl } from "../worker/analytics/views/anonymise.ts";
import { checkExpression } from "../worker/engine/rules.ts";
import { cacheControlOf, targetedDirectives } from "../worker/http/cache-control.ts";
import { isNotModified, rangeOf } from "../worker/http/conditionals.ts";
import { parseHttpDate } from "../worker/http/dates.ts";
import { weighted } from "../worker/http/negotiation.ts";
import { lenientPaths, normalisePath, normaliseQuery } from "../worker/http/url.ts";
import type { BenchOptions, Section } from "./report.ts";
import { race } from "./rules/timing.ts";

const [SMALL, LARGE] = [1600, 16_000];
const LOG_LINE = '192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] "GET /';
/** Runs of one thing are what make a careless pattern backtrack. */
const AWKWARD = ["a", "1", " ", ",", "a=1, ", '"', "\\", "/", "../", "%2f", ";", "a.", "a@", "-", "[", "("];

function parsers(): [name: string, parse: (text: string) => unknown, extraUnits?: string[]][] {
  const wasm = instantiate(loadEngineModule());
  const header = (name: string, text: string) => new Headers({ [name]: `${text}x` });
  const response = new Headers({ etag: '"a"' });
  return [
    [
      "Expressions",
      (text) => checkExpression(wasm, `${text}ssl`, { kind: "filter", lists: {} }),
      ["ssl or ", 'http.host eq "a" and '],
    ],
    ["Paths and queries", (text) => [lenientPaths(normalisePath(`/${text}`)), normaliseQuery(text)]],
    ["Cache-Control", (text) => cacheControlOf(header("cache-control", text))],
    ["CDN-Cache-Control", (text) => targetedDirectives(header("cdn-cache-control", text))],
    ["Dates and weighted lists", (text) => [parseHttpDate(text), weighted(`${text}x`)]],
    ["Validators", (text) => isNotModified(header("if-none-match", text), 200, response)],
    ["Ranges", (text) => rangeOf(header("range", `bytes=${text}`), response, 100), ["0-1,"]],
    [
      "A beacon's text",
      (text) => [
        templatePath(`/${text}`, []),
        templateText(text),
        templateUrl(`https://a.example/${text}`, []),
      ],
    ],
    [
      "Access-log lines",
      (text) => [
        readAccessLine(text, "https://a.example"),
        readAccessLine(LOG_LINE + text, "https://a.example"),
      ],
    ],
  ];
}

/** Microseconds for one input. Racing checks that the answer never varies. */
function cost(parse: (text: string) => unknown, text: string, rounds: number): number {
  function once(passes: number) {
    let answer;
    for (let pass = 0; pass < passes; pass++) answer = parse(text);
    return JSON.stringify(answer ?? null).length;
  }
  return race({ once }, 1000, rounds).once;
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const rows = parsers().map(([name, parse, extraUnits = []]) => {
    const costs = [...AWKWARD, ...extraUnits].map((unit) => {
      const [small, large] = [SMALL, LARGE].map((size) =>
        cost(parse, unit.repeat(size / unit.length), quick ? 1 : 3),
      );
      return { unit, small, large };
    });
    const { unit, small, large } = costs.reduce((worst, next) => (next.large > worst.large ? next : worst));
    return [name, `\`${JSON.stringify(unit)}\``, small, large, large / small];
  });
  return {
    title: "Ten times the input",
    method: `Each parser reads 1.6 KB and 16 KB of one short text repeated, for ${AWKWARD.length} or more awkward texts, in Node. The row is
the text that cost most at 16 KB. Linear growth is about 10. Bodies are under the attack score, above.`,
    tables: [{ columns: ["Parser", "Costliest text", "1.6 KB, µs", "16 KB, µs", "Growth"], rows }],
  };
}
