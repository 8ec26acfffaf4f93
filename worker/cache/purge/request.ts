import { type PurgeRequest, placeOf } from "../../config/purge-request.ts";
import { normalisePath } from "../../http/url.ts";
import type { PurgeKind } from "./records.ts";

/** The records that a request adds to the log. */
export function purgesOf(request: PurgeRequest): [PurgeKind, string][] {
  if (request.purge_everything) return [["everything", ""]];
  const places = (values: string[] = []) => values.flatMap((value) => placeOf(value) ?? []);
  const files = places(request.files?.map((file) => (typeof file === "string" ? file : file.url)));
  // Whether `//` was merged depends on the config, so a URL is purged both ways.
  const paths = (path: string) => [
    ...new Set([normalisePath(path || "/"), normalisePath(path || "/", false)]),
  ];
  const of = (kind: PurgeKind, values: string[]) => values.map((value): [PurgeKind, string] => [kind, value]);
  return [
    ...of(
      "file",
      files.flatMap(({ host, path, query }) => paths(path).map((each) => `${host}${each}?${query}`)),
    ),
    ...of(
      "prefix",
      places(request.prefixes).flatMap(({ host, path, query }) =>
        paths(path).map((each) => host + each + (query && `?${query}`)),
      ),
    ),
    ...of(
      "host",
      places(request.hosts).map(({ host }) => host),
    ),
    ...of(
      "tag",
      (request.tags ?? []).map((each) => each.toLowerCase()),
    ),
  ];
}
