import { htmlPage, type PageDetails } from "../../http/pages.ts";

/** The script removes this as it starts. If it never does, the style shows it, since no script can be counted on to. */
const STUCK = [
  '<div id="stuck"><style>@keyframes appear{from,to{visibility:hidden;height:0}}#stuck{animation:appear 5s}',
  "@keyframes leave{to{visibility:hidden;height:0;margin:0}}#status,progress{animation:leave 0s 5s forwards}</style>",
  '<p role="alert"><strong>This check has not started.</strong> Its script may be blocked, or your browser too old.',
  " Turn off any content blocker for this site, then reload the page.</p></div>",
].join("");

/** The script that solves it is challenge/main.ts, which the edge serves. */
export function challengePage(puzzle: string, difficulty: number, details: PageDetails): Response {
  const content = [
    '<p id="status" role="status">Your browser is doing a short sum to show that it is one. This needs nothing from you.</p>',
    '<progress aria-label="Checking"></progress>',
    STUCK,
    "<noscript><style>#stuck{display:none}</style><p><strong>This check needs JavaScript.</strong> Allow it for this site, then reload the page.</p></noscript>",
    `<script src="/_merlon/challenge.js" data-puzzle="${puzzle}" data-difficulty="${difficulty}" defer></script>`,
  ];
  return htmlPage(403, "One moment", content.join("\n"), details, "script-src 'self'; connect-src 'self'");
}
