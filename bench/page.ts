// Turns one full run into docs/performance.md and its chart.
import { readFileSync, writeFileSync } from "node:fs";
import { arch, availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { ROOT } from "../scripts/toolchain/shell.mjs";
import { escapeHtml } from "../worker/http/pages.ts";
import { figure, renderSection, type Section } from "./report.ts";

const [WIDTH, LEFT, RIGHT, ROW] = [860, 430, 70, 26];
const STYLE = `text{font:13px system-ui,sans-serif;fill:#1f1d1a}.title{font-weight:600}.axis{fill:#6a655c}line{stroke:#ddd7cb}.bar{fill:#0f766e}`;

export function writePerformancePage(sections: Section[]): void {
  const { workerd } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).dependencies;
  const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, ${type()} ${arch()}`;
  const page = `# Performance

These figures are from one run of \`npm run bench\`. Each benchmark checks its answers, and times
Merlon and its peer side by side, so the ratios carry over to other machines better than the times do.
On a shared machine a ratio can still move by a third or more between runs, so repeat a run before you trust a small difference.
Nothing here was measured on Cloudflare's network.

Machine: ${machine}. Node ${process.versions.node}, workerd ${workerd}.

![How many times faster Merlon is than each peer. The tables below have the same figures.](images/performance.svg)

${sections.map(renderSection).join("\n\n")}
`;
  writeFileSync(join(ROOT, "docs/performance.md"), page);
  writeFileSync(
    join(ROOT, "docs/images/performance.svg"),
    chart(sections.filter(({ ratios }) => ratios?.length)),
  );
}

/** Bars on a logarithmic scale that start at 1x, so that one for a slower result points left. */
function chart(sections: Section[]): string {
  const logs = sections.flatMap(({ ratios = [] }) => ratios.map(({ times }) => Math.log10(times)));
  const [least, most] = [Math.min(0, ...logs), Math.max(1, ...logs)];
  const x = (times: number) =>
    Math.round(LEFT + ((Math.log10(times) - least) / (most - least)) * (WIDTH - LEFT - RIGHT));
  const text = (left: number, top: number, content: string, attributes = "") =>
    `<text x="${left}" y="${top}" ${attributes}>${escapeHtml(content)}</text>`;

  const marks: string[] = [];
  let y = ROW * 1.5;
  for (const { title, ratios = [] } of sections) {
    y += ROW * 1.25;
    marks.push(text(16, y, title, 'class="title"'));
    for (const { label, times } of ratios) {
      y += ROW;
      const [from, to] = [Math.min(x(1), x(times)), Math.max(x(1), x(times))];
      marks.push(
        text(28, y, label),
        `<rect class="bar" x="${from}" y="${y - 13}" width="${Math.max(2, to - from)}" height="17" rx="2"/>`,
        text(to + 6, y, `${figure(times)}×`),
      );
    }
  }
  const height = y + ROW;
  const grid = Array.from({ length: Math.floor(most) + 1 }, (_, power) => 10 ** power).map(
    (times) =>
      `<line x1="${x(times)}" x2="${x(times)}" y1="40" y2="${height - 12}"/>${text(x(times), 32, `${figure(times)}×`, 'class="axis" text-anchor="middle"')}`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>How many times faster Merlon is than each peer</title>
<style>${STYLE}</style>
<rect width="${WIDTH}" height="${height}" rx="8" fill="#faf8f4"/>
${[text(16, 32, "Times faster than…", 'class="axis"'), ...grid, ...marks].join("\n")}
</svg>
`;
}
