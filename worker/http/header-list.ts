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

/** The same for a request's headers, which never change. Listing is costly, and the rules and the proxy both need it. */
export function requestHeaderList(headers: Headers): readonly string[] {
  if (headers !== lastListed) {
    lastList = headerList(headers);
    lastListed = headers;
  }
  return lastList;
}
