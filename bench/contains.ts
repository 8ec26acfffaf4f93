import type { BenchOptions, Section } from "./report.ts";
import { buildContenders } from "./rules/module.ts";
import { race } from "./rules/timing.ts";
import { everydayText, makeWorkload } from "./rules/workload.ts";

const SIZES = [8, 16, 32, 64, 256, 1024, 4096, 16_384, 65_536];
const TOTAL = 131_072;
const NEEDLE = "/wp-admin/";
const SHORT_NEEDLE = "/.env";

const sizeLabel = (size: number) => (size < 1024 ? `${size} B` : `${size / 1024} KB`);

/** Ends the last haystack with the needle, so that there is an answer to get wrong. */
const planted = (text: string, needle: string) => text.slice(0, -needle.length) + needle;

export async function run({ quick }: BenchOptions): Promise<Section> {
  const wasm = (await buildContenders(true))();
  const everyday = everydayText(makeWorkload(1), TOTAL);

  function measure(label: string, text: string, size: number) {
    const needle = size < 2 * NEEDLE.length ? SHORT_NEEDLE : NEEDLE;
    const haystacks = new wasm.Haystacks(planted(text, needle), size, needle);
    const contenders = {
      simd: (passes: number) => haystacks.simd(passes),
      plain: (passes: number) => haystacks.plain(passes),
      memchr: (passes: number) => haystacks.memchr(passes),
    };
    const { simd, plain, memchr } = race(contenders, TOTAL / size, quick ? 3 : 12);
    return [label, simd, plain, memchr, plain / simd, memchr / simd];
  }

  const rows = [
    ...SIZES.map((size) => measure(sizeLabel(size), everyday, size)),
    ...[256, 65_536].map((size) => measure(`${sizeLabel(size)} of \`/\``, "/".repeat(TOTAL), size)),
  ];
  return {
    title: "`contains`",
    method: `Nanoseconds for one search, all three as Wasm with SIMD128 enabled, in one process, with their answers
checked equal. The haystacks are cut from URLs and user agents, and the needle is \`${NEEDLE}\` (\`${SHORT_NEEDLE}\`
up to 16 bytes). Only the last haystack holds it. The last two rows are hostile: every position starts like the needle.
\`memchr::memmem\` has its needle prepared beforehand; Merlon's search prepares nothing, and takes a new random offset
for each pass.`,
    tables: [
      { columns: ["Haystack", "SIMD128", "Plain twin", "memchr", "Against plain", "Against memchr"], rows },
    ],
  };
}
