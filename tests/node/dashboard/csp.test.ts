import { expect, test } from "vitest";
import { allowBeacon } from "../../../dashboard/advice/csp.ts";

const OWN = "https://m.example/_merlon/";
const mend = (pasted) => allowBeacon(pasted, { scripts: [OWN], connections: [OWN] });

test.each([
  "default-src 'self'",
  "\ufeff Content-Security-Policy:\tDEFAULT-SRC\u00a0'self';\r\n",
  `<meta http-equiv="Content-Security-Policy" content="default-src 'self'">`,
  `<meta content="default-src 'self'" http-equiv="Content-Security-Policy">`,
  `add_header Content-Security-Policy "default-src 'self';" always;`,
])("%j keeps what default-src allowed, and widens nothing else", (pasted) => {
  const policy = `default-src 'self'; script-src 'self' ${OWN}; connect-src 'self' ${OWN}`;
  expect(mend(pasted)).toEqual({ policy, needsNonce: false });
  expect(mend(policy)).toEqual({ needsNonce: false });
});

test("a policy that governs neither scripts nor connections needs no change", () => {
  expect(mend("frame-ancestors 'none'; img-src *")).toEqual({ needsNonce: false });
});

test("under 'strict-dynamic' the tag needs a nonce", () => {
  expect(mend("script-src 'nonce-a' 'strict-dynamic'").needsNonce).toBe(true);
});

test.each(["'self'", "https://example.com", "my policy", ";"])("%j is not a policy", (pasted) => {
  expect(mend(pasted)).toBeUndefined();
});
