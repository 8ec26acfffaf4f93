// The proposals as TOML. Everything else is a comment, so that all of it can be appended to merlon.toml.
import type { HeldBack, Proposal, Sample, TuneAnswer } from "../../worker/tune/wire.ts";
import { counted, shortened } from "../printable.ts";

const comment = (text: string) => `# ${text}`;

export function renderTuning({ flagged, covered, proposals, heldBack, notes }: TuneAnswer): string[] {
  const summary =
    flagged === 0
      ? "No request was flagged, so there is nothing to tune."
      : `${counted(flagged, "request")} flagged${covered > 0 ? `, ${covered} already let through` : ""}. ` +
        `${counted(proposals.length, "proposal")}${proposals.length > 0 ? ", to read before you paste" : ""}.`;
  return [
    ...[summary, ...notes].map(comment),
    ...proposals.flatMap((proposal) => ["", ...proposalLines(proposal)]),
    ...heldBack.flatMap((held) => ["", ...heldLines(held).map(comment)]),
    ...(heldBack.some(({ trustable }) => trustable)
      ? ["", comment("If you made such requests yourself, add --trust, and narrow it with --path.")]
      : []),
  ];
}

function proposalLines({
  requests,
  clients,
  effect,
  samples,
  alsoPasses,
  cautions,
  toml,
}: Proposal): string[] {
  const others = counted(alsoPasses.requests, "request");
  return [
    ...[
      `${counted(requests, "request")} from ${counted(clients, "client")}, such as:`,
      ...samples.flatMap(sampleLines),
      effect,
      ...(alsoPasses.requests > 0 ? [`It would also pass ${others} that were held back, such as:`] : []),
      ...alsoPasses.samples.flatMap(sampleLines),
      ...cautions,
    ].map(comment),
    ...toml.trimEnd().split("\n"),
  ];
}

function sampleLines({ method, path, reason, excerpt }: Sample): string[] {
  const text = excerpt && `${excerpt.before}${excerpt.match}${excerpt.after}`.replace(/\s+/g, " ");
  return [`  ${method} ${shortened(path, 100)}: ${reason}`, ...(text ? [`    ${shortened(text, 100)}`] : [])];
}

function heldLines({ requests, explanation, groups, moreGroups }: HeldBack): string[] {
  return [
    `Held back, ${counted(requests, "request")}. ${explanation}`,
    ...groups.map(
      ({ requests, methods, host, paths, targets }) =>
        `  ${requests} x ${methods} ${shortened(host + paths, 100)}: ${targets.join(", ")}`,
    ),
    ...(moreGroups > 0
      ? [`  and ${counted(moreGroups, "smaller group")}. Use --path or --host to see them.`]
      : []),
  ];
}
