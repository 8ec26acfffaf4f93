import type { PagePreparer } from "../cache/page-preparer.ts";
import { rewriteOrPass } from "./rewrite-or-pass.ts";

const BEACON_PATH = "/_merlon/beacon.js";
/** The directives that may govern a script element, in the order in which a browser looks for them. */
const SCRIPT_DIRECTIVES = ["script-src-elem", "script-src", "default-src"];

/** Adds the beacon's script tag to a page as it streams. */
export const beaconInjection: PagePreparer = {
  variant: ({ injectBeacon }) => (injectBeacon ? "beacon" : ""),

  rewrite({ facts }, response) {
    const { headers, body } = response;
    if (!body || /^\s*attachment/i.test(headers.get("content-disposition") ?? "")) return response;
    const page: Page = {
      authority: facts.authority,
      nonce: nonceOf(headers.get("content-security-policy")),
      reportedNonce: nonceOf(headers.get("content-security-policy-report-only")),
    };
    return new Response(
      rewriteOrPass(body, rewriterFor(page), () => page.hasOurTag === true),
      response,
    );
  },
};

interface Page {
  authority: string;
  nonce: string | undefined;
  reportedNonce: string | undefined;
  /** False for a fragment, which a script puts into a page that has the beacon already. */
  isDocument?: boolean;
  hasBase?: boolean;
  needsNoTag?: boolean;
  hasOurTag?: boolean;
}

/** The tag goes at the end of the body, since only there is it known that the page has none of its own. */
function rewriterFor(page: Page): HTMLRewriter {
  function takeTag(): string {
    if (!page.isDocument || page.needsNoTag || page.hasOurTag) return "";
    page.hasOurTag = true;
    const nonce = page.nonce ?? page.reportedNonce;
    return `<script async src="${page.hasBase ? `//${page.authority}` : ""}${BEACON_PATH}"${nonce ? ` nonce="${nonce}"` : ""}></script>`;
  }
  const on = (handle: (element: Element) => void) => ({ element: handle });
  const markDocument = () => {
    page.isDocument = true;
  };
  const leaveAlone = () => {
    page.needsNoTag = true;
  };

  return new HTMLRewriter()
    .on("html, head, body", on(markDocument))
    .on(`script[src*="${BEACON_PATH}"], html[amp], html[⚡]`, on(leaveAlone))
    .on(
      'base[href*="//"]',
      on(() => {
        page.hasBase = true;
      }),
    )
    .on(
      'meta[http-equiv="content-security-policy" i]',
      on((meta) => {
        page.nonce ??= nonceOf(meta.getAttribute("content")?.replace(/&(?:#0?39|#x27|apos);/gi, "'"));
      }),
    )
    .on(
      "body",
      on((body) => body.onEndTag((end) => void end.before(takeTag(), { html: true }))),
    )
    .onDocument({ doctype: markDocument, end: (end) => void end.append(takeTag(), { html: true }) });
}

/** A header may hold several policies, joined by commas. */
function nonceOf(policies: string | null | undefined): string | undefined {
  for (const policy of policies?.split(",") ?? []) {
    const directives = policy.split(";").map((directive) => directive.trim().split(/\s+/));
    const named = (wanted: string) => directives.find(([name]) => name?.toLowerCase() === wanted);
    for (const source of SCRIPT_DIRECTIVES.map(named).find(Boolean) ?? []) {
      const [, nonce] = /^'nonce-([\w+/=-]+)'$/i.exec(source) ?? [];
      if (nonce) return nonce;
    }
  }
  return undefined;
}
