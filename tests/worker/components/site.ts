import { hostComponents } from "../../../worker/exports/components.ts";
import { edgeWith } from "../../support/edge.ts";

export const KV = "access_client_kv";
export const SERVER = "server_network_requests";

/** A component with one listener. */
export const on = (type, listener) => (manager) => {
  manager.addEventListener(type, (event) => listener(event, manager));
};

/**
 * An edge that hosts `components`, and a visitor who keeps cookies. By default nothing leaves:
 * each request of a component is noted in `sent`, and answered.
 */
export function siteWith(components, options = {}, { config, hooks, ...rest } = {}) {
  const sent = [];
  const counted = [];
  const onOutgoing = (request, { component, from }) => {
    sent.push({ url: request.url, component, from, headers: Object.fromEntries(request.headers) });
    return from === "edge" ? new Response("ok") : undefined;
  };
  const host = hostComponents(components, { onOutgoing, waitMs: 20_000, ...options });
  const watched = {
    ...host,
    fetch: (exchange, count) =>
      host.fetch(exchange, (_, labels) => {
        counted.push(labels);
        count(exchange, labels);
      }),
  };
  const edge = edgeWith(config, { ...rest, hooks: { ...hooks, components: watched } });
  const cookies = new Map();
  const origin = `https://${edge.host}`;
  const cookie = () => [...cookies].map((pair) => pair.join("=")).join("; ");

  const post = (body, headers) =>
    edge.fetch("/_merlon/components", {
      method: "POST",
      body,
      headers: { origin, cookie: cookie(), ...headers },
    });

  /** Resolves to the reply, once the work behind it is done. */
  async function send(report = {}, headers = {}) {
    const response = await post(
      JSON.stringify({ type: "pageview", url: `${origin}/shop?a=1`, ...report }),
      headers,
    );
    const setCookies = response.headers.getSetCookie();
    for (const line of setCookies) {
      const [name, value] = line.split(";")[0].split("=");
      if (line.includes("Max-Age=0")) cookies.delete(name);
      else cookies.set(name, value);
    }
    const reply = await response.json();
    await edge.settle();
    return { status: response.status, setCookies, ...reply };
  }

  const get = (path, init = {}) =>
    edge.fetch(`/_merlon/components/${path}`, { ...init, headers: { cookie: cookie(), ...init.headers } });
  return { ...edge, origin, sent, counted, cookies, post, send, get };
}
