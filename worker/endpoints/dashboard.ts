import { files } from "../../generated/dashboard.ts";
import { serveFile } from "./files.ts";
import { newRoutes, type Routes } from "./routes.ts";

/** With no Trusted Types policy allowed, the browser refuses to turn any string into markup or script. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  // A page of the site that opened the dashboard could otherwise reach into it.
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-frame-options": "DENY",
  "x-robots-tag": "noindex",
};

/** The dashboard's page and files. They hold no data. */
export function dashboardRoutes(): Routes {
  const routes = newRoutes();
  for (const [name, file] of Object.entries(files)) {
    routes.get(name === "index.html" ? "/" : `/${name}`, (c) => serveFile(file, c.req.raw, HEADERS));
  }
  return routes;
}
