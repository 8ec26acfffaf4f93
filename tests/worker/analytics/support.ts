import { edgeWith } from "../../support/edge.ts";

export const CHROME_ON_ANDROID =
  "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Mobile Safari/537.36";

export const viewReport = (fields = {}) => ({
  v: 1,
  id: crypto.randomUUID().replaceAll("-", "").slice(-12).padEnd(16, "0"),
  sequence: 0,
  age: 0,
  path: "/",
  navigation: "navigate",
  metrics: { LCP: 1200 },
  ...fields,
});

/** An edge as on Cloudflare, with the beacon on. The store outlives a test, so `api` filters by this edge's host. */
export function recordingEdge({ beacon, ...config } = {}, variables = {}) {
  const site = edgeWith(
    { analytics: {}, beacon: { enabled: true, ...beacon }, ...config },
    { variables: { MERLON_ADMIN_TOKEN: "token", ...variables } },
  );

  async function get(path) {
    await site.edge.flush(site.env);
    return site.fetch(`/_merlon/api${path}`, { headers: { authorization: "Bearer token" } });
  }
  const ofThisHost = (path) => get(`${path}${path.includes("?") ? "&" : "?"}host=${site.host}`);

  return {
    ...site,
    get,
    text: async (path) => (await ofThisHost(path)).text(),
    api: async (path) => (await ofThisHost(path)).json(),
    post: (report, { headers, ...init } = {}) =>
      site.fetch("/_merlon/rum", {
        method: "POST",
        body: report?.constructor === Object ? JSON.stringify(report) : report,
        headers: { origin: `https://${site.host}`, "user-agent": CHROME_ON_ANDROID, ...headers },
        ...init,
      }),
  };
}

/** Each row's labels, joined by spaces, with its count. */
export const counts = ({ rows }) =>
  Object.fromEntries(rows.map(({ labels, count }) => [Object.values(labels).join(" "), count]));
