import { instantiate } from "../../../wasm/pkg/engine.js";
import engine from "../../../wasm/pkg/engine.wasm";
import { Rules } from "../../../worker/engine/rules.ts";
import { RequestHeaders } from "../../../worker/http/request-headers.ts";

export const newInstance = () => instantiate(engine);
export const wasm = newInstance();

export const compile = (program) => new Rules(wasm, { lists: {}, groups: [], values: [], ...program });

/** A `body` may be given as text. */
export function factsWith({ headers, body, ...rest } = {}) {
  const prefix = typeof body === "string" ? new TextEncoder().encode(body) : undefined;
  return {
    method: "GET",
    scheme: "https",
    host: "shop.example",
    authority: "shop.example",
    port: 443,
    path: "/",
    query: "",
    rawPath: "/",
    rawQuery: "",
    headers: new RequestHeaders(new Headers(headers)),
    clientIp: "192.0.2.1",
    now: 0,
    body: prefix ? { prefix, size: prefix.length, truncated: false, inspected: true } : body,
    ...rest,
  };
}

/** What a value expression gives for a request, in a program that holds nothing else. */
export const evaluate = (expression, request) =>
  compile({ values: [expression] }).value(0, factsWith(request));
