import type { PagePreparer } from "../cache/page-preparer.ts";
import { type Edits, rewriteOrPass } from "./rewrite-or-pass.ts";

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
      addedBytes: 0,
      hasRemoved: false,
    };
    return new Response(rewriteOrPass(body, rewriterFor(page), page), response);
  },
};

interface Page extends Edits {
  authority: string;
  nonce: string | undefined;
  reportedNonce: string | undefined;
  /** False for a fragment, which a script puts into a page that has the beacon already. */
  isDocument?: boolean;
  hasBase?: boolean;
  needsNoTag?: boolean;
  hasBody?: boolean;
}

/** The tag goes at the end of the body, since only there is it known that the page has none of its own. */
function rewriterFor(page: Page): HTMLRewriter {
  function takeTag(): string {
    if (!page.isDocument || page.needsNoTag || page.addedBytes > 0) return "";
    const nonce = page.nonce ?? page.reportedNonce;
    const tag = `<script async src="${page.hasBase ? `//${page.authority}` : ""}${BEACON_PATH}"${nonce ? ` nonce="${nonce}"` : ""}></script>`;
    page.addedBytes = tag.length;
    return tag;
  }
  /** A later `<body>` is inside a template, a drawing or a quoted document, where a script may never run. */
  function awaitEnd(body: Element): void {
    if (!page.hasBody) body.onEndTag((end) => void end.before(takeTag(), { html: true }));
    page.hasBody = true;
  }
  /** The page's own tag may follow `</body>`, when ours has gone out. Then only its release is kept. */
  function meetOwnTag(script: Element): void {
    page.needsNoTag = true;
    const source = URL.parse(script.getAttribute("src") ?? "", `https://${page.authority}`);
    if (page.addedBytes === 0 || source?.host !== page.authority) return;
    const release = script.getAttribute("data-release")?.replaceAll('"', "&quot;");
    script.replace(release ? `<meta name="release" content="${release}">` : "", { html: true });
    page.hasRemoved = true;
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
    .on("html[amp], html[⚡]", on(leaveAlone))
    .on(`script[src*="${BEACON_PATH}"]`, on(meetOwnTag))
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
    .on("body", on(awaitEnd))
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
