import { pick } from "./chance.ts";
import { VISITORS } from "./visitors.ts";

type Call = [path: string, init?: RequestInit];

const query = (path: string, name: string, value: string): Call => [
  `${path}?${new URLSearchParams({ [name]: value })}`,
];
const form = (path: string, fields: Record<string, string>): Call => [
  path,
  { method: "POST", body: new URLSearchParams(fields) },
];

const ORDINARY: [() => Call, ...(() => Call)[]] = [
  () => [
    pick(["/style.css", "/shop.js", "/img/shelf.svg", "/img/mug.svg", "/img/teapot.svg", "/img/vase.svg"]),
  ],
  () => [pick(["/", "/products/mug", "/products/teapot", "/products/vase", "/sale"])],
  () => [pick(["/img/mug.svg", "/img/teapot.svg", "/img/vase.svg"])],
  () => [pick(["/stock.json", "/account/", "/products/bowl"])],
  () => query("/", "q", pick(["mug", "teapot", "O'Brien's vase", "select a gift", "blue & green"])),
  () =>
    query(pick(["/sale", "/products/teapot"]), "utm_campaign", `letter-${Math.floor(Math.random() * 1e4)}`),
];

const HOSTILE: [Call, ...Call[]] = [
  query("/", "q", "1' OR 1=1--"),
  ["/.env"],
  ["/admin/orders"],
  query("/products/mug", "ref", "<script>alert(document.cookie)</script>"),
  ["/members/"],
  ["/.git/config"],
  query("/", "q", "mug' UNION SELECT name, email FROM customers--"),
  query("/download", "file", "../../../../etc/passwd"),
  form("/reviews", { name: "Sam", text: "Lovely mug <img src=x onerror=alert(1)>" }),
  query("/stock.json", "shop", "main; cat /etc/passwd"),
  ["/", { headers: { referer: "http://search.example/?q=<svg onload=alert(1)>" } }],
];

const LOGIN_ATTEMPTS = 14;
const HOSTILE_SHARE = 0.07;

/** Every kind of hostile request once, and enough sign-ins to meet the demo's rate limit. */
export function everyAttack(): Call[] {
  const guesses = Array.from({ length: LOGIN_ATTEMPTS }, (_, guess) =>
    form("/login", { user: "sam", password: `guess${guess}` }),
  );
  return [...HOSTILE, ...guesses];
}

export const someCalls = (length: number): Call[] =>
  Array.from({ length }, () => (Math.random() < HOSTILE_SHARE ? pick(HOSTILE) : pick(ORDINARY)()));

/** Sends each in turn, and resolves to their statuses. */
export async function send(site: URL, calls: Call[]): Promise<number[]> {
  const statuses = [];
  for (const [path, init] of calls) {
    const headers = { "user-agent": pick(VISITORS).userAgent, ...init?.headers };
    const response = await fetch(new URL(path, site), { ...init, headers, redirect: "manual" });
    await response.arrayBuffer();
    statuses.push(response.status);
  }
  return statuses;
}
