import type { BulkRedirect } from "../config/lists.ts";
import { normalisePath } from "../http/url.ts";

export interface FoundRedirect {
  entry: BulkRedirect;
  location: string;
}

interface Source {
  entry: BulkRedirect;
  /** Empty for either scheme. */
  scheme: string;
  host: string;
}

const URL_PARTS = /^(?:(https?):\/\/)?([^/:?#]*)[^/?#]*([^?#]*)/i;

function split(url: string): { scheme: string; host: string; path: string } {
  const [, scheme = "", host = "", path] = URL_PARTS.exec(url) ?? [];
  return { scheme: scheme.toLowerCase(), host: host.toLowerCase(), path: path || "/" };
}

/** Finds the entry for a URL: the longest path wins, then the longest host, then the one that names a scheme. */
export function indexRedirects(
  list: readonly BulkRedirect[],
  mergeSlashes: boolean,
): (url: string) => FoundRedirect | undefined {
  const byPath = new Map<string, Map<string, Source[]>>();
  let longestPath = 0;
  for (const entry of list) {
    const { scheme, host, path: written } = split(entry.source_url);
    const path = normalisePath(written, mergeSlashes);
    const byHost = byPath.get(path) ?? new Map<string, Source[]>();
    const others = byHost.get(host) ?? [];
    const source = { entry, scheme, host };
    byPath.set(path, byHost.set(host, others));
    others.splice(scheme ? others.filter((other) => other.scheme).length : others.length, 0, source);
    longestPath = Math.max(longestPath, path.length);
  }

  return (url) => {
    const { scheme, host, path } = split(url);
    for (let end = Math.min(path.length, longestPath); end > 0; end--) {
      const whole = end === path.length;
      const atBoundary = whole || path[end] === "/" || path[end - 1] === "/";
      const byHost = atBoundary ? byPath.get(path.slice(0, end)) : undefined;
      if (!byHost) continue;
      const source = hostAndParents(host)
        .flatMap((name) => byHost.get(name) ?? [])
        .find(
          (candidate) =>
            (candidate.scheme === "" || candidate.scheme === scheme) &&
            (candidate.host === host || candidate.entry.include_subdomains) &&
            (whole || candidate.entry.subpath_matching),
        );
      if (source) return { entry: source.entry, location: withSuffix(source.entry, path.slice(end)) };
    }
    return undefined;
  };
}

function hostAndParents(host: string): string[] {
  return host.split(".").map((_, index, labels) => labels.slice(index).join("."));
}

function withSuffix({ target_url: target, preserve_path_suffix }: BulkRedirect, suffix: string): string {
  if (suffix === "" || !preserve_path_suffix) return target;
  // Exactly one slash joins them, so that a suffix can never turn `/` into `//another.host`.
  return target.replace(/^[^?#]*/, (base) => `${base.replace(/\/$/, "")}/${suffix.replace(/^\/+/, "")}`);
}
