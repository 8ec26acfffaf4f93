// For tests inside workerd. Edges with one site share a Cache API, as isolates in one data centre do.
import { edgeWith, reply } from "./edge.ts";

const TOKEN = "a-token-for-tests-only";
export const LEASE = 0.3;

export function isolate({ cache, variables, site, ...config } = {}) {
  const edge = edgeWith(
    { cache: { purge_lease: LEASE, ...cache }, ...config },
    { site, variables: { MERLON_ADMIN_TOKEN: TOKEN, ...variables } },
  );
  return {
    ...edge,
    /** The origin, if it is asked, answers with `body`. */
    async get(path, body, { headers, ...init } = {}) {
      const response = await edge.fetch(path, {
        ...init,
        headers: reply({ body, headers: { "cache-control": "max-age=3600", ...headers } }),
      });
      const text = new TextDecoder().decode(await response.arrayBuffer());
      await edge.settle();
      return { text, status: response.headers.get("cache-status"), age: Number(response.headers.get("age")) };
    },
    purge: (body) =>
      edge.status("/_merlon/api/purge", {
        method: "POST",
        headers: { authorization: `Bearer ${TOKEN}` },
        body: JSON.stringify(body),
      }),
  };
}

/** A namespace whose objects are counted, and fail where `fails` says so. */
export function watched(namespace, fails = () => false) {
  const names = [];
  const getByName = (name, options) => {
    names.push(name);
    if (fails(name)) throw new Error("the object is overloaded");
    return namespace.getByName(name, options);
  };
  return { names, getByName };
}
