/** Names and values in turn. */
export function headerList(headers: Headers): string[] {
  const list: string[] = [];
  headers.forEach((value, name) => {
    list.push(name, value);
  });
  return list;
}

let lastListed: Headers | undefined;
let lastList: readonly string[] = [];

/** The same for a request's headers, which never change while it is served. Listing is costly, and the rules and the proxy both need it. */
export function requestHeaderList(headers: Headers): readonly string[] {
  if (headers !== lastListed) listOnArrival(headers);
  return lastList;
}

/** Lists them anew, since an application may send one Headers through again after editing it. */
export function listOnArrival(headers: Headers): void {
  lastList = headerList(headers);
  lastListed = headers;
}

/** One of a request's headers, by its lower-case name. The list, where it is at hand, is quicker to ask than the runtime. */
export function requestHeader(headers: Headers, name: string): string | null {
  // Set-Cookie alone is listed line by line.
  if (headers !== lastListed || name === "set-cookie") return headers.get(name);
  for (let at = 0; at < lastList.length; at += 2) if (lastList[at] === name) return lastList[at + 1] ?? "";
  return null;
}

export const hasRequestHeader = (headers: Headers, name: string) => requestHeader(headers, name) !== null;

export const asksForWebSocket = (headers: Headers) =>
  requestHeader(headers, "upgrade")?.toLowerCase() === "websocket";
