import { rule, under } from "./rules.ts";

const setHeader = (name, value) => ({ headers: { [name]: { operation: "set", value } } });

/** A config with a rule in each phase. */
export const EVERY_PHASE = {
  lists: {
    office: ["192.0.2.0/24"],
    moved: [{ source_url: "example.com/gone", target_url: "https://example.com/here" }],
  },
  routes: [{ id: "nowhere", expression: under("/void"), origin: "none" }],
  rules: [
    rule("redirect", under("/old"), { from_value: { target_url: { value: "/new" } } }, { id: "old" }),
    rule("rewrite", under("/blog"), { uri: { path: { value: "/posts" } } }, { id: "blog" }),
    rule("route", under("/legacy"), { host_header: "legacy.example" }, { id: "legacy" }),
    rule("skip", "ip.src in $office", { ruleset: "current", phases: ["http_ratelimit"] }, { id: "office" }),
    rule("log", under("/posts"), undefined, { id: "watch" }),
    rule("block", under("/admin"), undefined, { id: "admin", description: "Staff only" }),
    rule("managed_challenge", 'ip.src.country eq "AQ"', undefined, { id: "polar" }),
    rule("block", under("/login"), undefined, {
      id: "logins",
      ratelimit: { period: 60, requests_per_period: 2 },
    }),
    rule("redirect", "http.request.full_uri in $moved", { from_list: { name: "moved" } }, { id: "bulk" }),
    rule("rewrite", "true", setHeader("x-edge", "1"), { id: "mark", phase: "http_request_late_transform" }),
    rule("set_cache_settings", under("/account"), { cache: false }, { id: "private" }),
    rule("rewrite", "true", setHeader("x-frame-options", "DENY"), {
      id: "frames",
      phase: "http_response_headers_transform",
    }),
  ],
};
