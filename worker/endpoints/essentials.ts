import { files } from "../../generated/challenge.ts";
import type { Challenge } from "../firewall/challenge/challenge.ts";
import { serveFile } from "./files.ts";
import { newRoutes, type Routes } from "./routes.ts";

export function healthRoutes(): Routes {
  return newRoutes().get("/health", (c) => c.json({ status: "ok" }, 200, { "cache-control": "no-store" }));
}

export function challengeRoutes(challenge: Challenge): Routes {
  return newRoutes()
    .get("/challenge.js", (c) => serveFile(files["challenge.js"], c.req.raw))
    .on(["GET", "POST"], "/challenge", (c) => challenge.answer(c.var.exchange));
}
