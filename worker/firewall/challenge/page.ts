import { htmlPage, type PageDetails } from "../../http/pages.ts";

/** The script that solves it is challenge/main.ts, which the edge serves. */
export function challengePage(puzzle: string, difficulty: number, details: PageDetails): Response {
  const content = [
    '<p id="status" role="status">Your browser is doing a short sum to show that it is one. This needs nothing from you.</p>',
    '<progress aria-label="Checking"></progress>',
    "<noscript><p><strong>This check needs JavaScript.</strong> Allow it for this site, then reload the page.</p></noscript>",
    `<script src="/_merlon/challenge.js" data-puzzle="${puzzle}" data-difficulty="${difficulty}" defer></script>`,
  ];
  return htmlPage(403, "One moment", content.join("\n"), details, "script-src 'self'; connect-src 'self'");
}
