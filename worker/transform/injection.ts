import type { SkipFinder } from "../engine/html.ts";
import type { HeaderReader } from "../http/request-headers.ts";
import type { Tag } from "./html/tag.ts";
import { type Edit, TagEditor, type TagHandler } from "./html/tag-editor.ts";
import type { PagePreparer } from "./pages.ts";

const BEACON_PATH = "/_merlon/beacon.js";
/** The directives that may govern a script element, in the order in which a browser looks for them. */
const SCRIPT_DIRECTIVES = ["script-src-elem", "script-src", "default-src"];
const DOCUMENT_TAGS = ["!doctype", "html", "head", "body"];

/** Adds script tags to a page as it streams: the beacon's where it is wanted, and one for the path `script` everywhere. */
export function scriptInjection(findSkips: SkipFinder, script?: string): PagePreparer {
  const others = script ? [script] : [];
  const [withBeacon, without] = [["beacon", ...others].join(), others.join()];
  return {
    variant({ injectBeacon, facts }) {
      const name = injectBeacon ? withBeacon : without;
      return name !== "" && isPageView(facts.headers) ? name : "";
    },

    editorFor({ injectBeacon, facts }, headers) {
      if (/^\s*attachment/i.test(headers.get("content-disposition") ?? "")) return undefined;
      const paths = injectBeacon ? [BEACON_PATH, ...others] : others;
      return new TagEditor(new Injector(paths, facts.authority, headers), findSkips);
    },
  };
}

const PAGE_DESTINATIONS = ["document", "iframe", "frame"];

/** An editor or a sync client that fetches HTML as a file would write the tag back into it. */
function isPageView(headers: HeaderReader): boolean {
  const destination = headers.get("sec-fetch-dest");
  if (destination === null) {
    const accept = headers.get("accept") ?? "*/*";
    return accept.includes("text/html") || (accept === "*/*" && !headers.has("authorization"));
  }
  // A page that a service worker fetches, or that is fetched ahead of time, has no destination.
  return (
    PAGE_DESTINATIONS.includes(destination) ||
    headers.get("sec-fetch-mode") === "navigate" ||
    headers.has("sec-purpose")
  );
}

/** The tag goes at the end of the body, since only there is it known that the page has none of its own. */
class Injector implements TagHandler {
  readonly #paths: string[];
  /** The scripts for which the page has a tag of its own. */
  readonly #present = new Set<string>();
  readonly #authority: string;
  readonly #reportedNonce: string | undefined;
  #nonce: string | undefined;
  /** False for a fragment, which a script puts into a page that has the beacon already. */
  #isDocument = false;
  #hasBase = false;
  #needsNoTag = false;
  #hasAdded = false;
  /** A second `<body>` starts a quoted document, whose end is not the page's. */
  #openBodies = 0;

  constructor(paths: string[], authority: string, headers: Headers) {
    this.#paths = paths;
    this.#authority = authority;
    this.#nonce = nonceOf(headers.get("content-security-policy"));
    this.#reportedNonce = nonceOf(headers.get("content-security-policy-report-only"));
  }

  onTag(tag: Tag): Edit | undefined {
    if (tag.name === "script" && !tag.isEnd) return this.#meetScript(tag.attributes());
    if (tag.isInert) return undefined;
    if (tag.isEnd) {
      const endsPage = tag.name === "body" && --this.#openBodies <= 0;
      return endsPage ? { before: this.#takeTag() } : undefined;
    }
    if (tag.name === "meta") this.#meetMeta(tag.attributes());
    if (tag.name === "base") this.#hasBase ||= tag.attributes().get("href")?.includes("//") ?? false;
    if (tag.name === "html") this.#needsNoTag ||= isAmp(tag.attributes());
    if (tag.name === "body") this.#openBodies++;
    this.#isDocument ||= DOCUMENT_TAGS.includes(tag.name);
    return undefined;
  }

  onEnd(): string {
    return this.#takeTag();
  }

  #takeTag(): string {
    if (!this.#isDocument || this.#needsNoTag || this.#hasAdded) return "";
    this.#hasAdded = true;
    const nonce = this.#nonce ?? this.#reportedNonce;
    const site = this.#hasBase ? `//${this.#authority}` : "";
    return this.#paths
      .filter((path) => !this.#present.has(path))
      .map((path) => `<script async src="${site}${path}"${nonce ? ` nonce="${nonce}"` : ""}></script>`)
      .join("");
  }

  /** The page's own tag may follow `</body>`, when ours has gone out. Then only its release is kept. */
  #meetScript(attributes: Map<string, string>): Edit | undefined {
    const source = attributes.get("src") ?? "";
    const path = this.#paths.find((path) => source.includes(path));
    if (path === undefined) return undefined;
    if (!this.#hasAdded) this.#present.add(path);
    if (this.#present.has(path) || URL.parse(source, `https://${this.#authority}`)?.host !== this.#authority)
      return undefined;
    const release = attributes.get("data-release")?.replaceAll('"', "&quot;");
    return { replace: release ? `<meta name="release" content="${release}">` : "" };
  }

  #meetMeta(attributes: Map<string, string>): void {
    if (attributes.get("http-equiv")?.toLowerCase() !== "content-security-policy") return;
    this.#nonce ??= nonceOf(attributes.get("content")?.replace(/&(?:#0?39|#x27|apos);/gi, "'"));
  }
}

const isAmp = (attributes: Map<string, string>) => attributes.has("amp") || attributes.has("⚡");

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
