import type { Answer, Figures, Row } from "../../../worker/analytics/wire.ts";
import type { Format } from "../../text/format.ts";
import { bytes, count } from "../../text/format.ts";

/** What traffic is measured in. */
export interface Unit {
  name: "requests" | "bytes";
  sort: "count" | "bytes";
  /** Null where it is not known for any of the requests. */
  amount(figures: Figures<"requests">): number | null;
  format: Format;
}

export const UNITS: Record<Unit["name"], Unit> = {
  requests: { name: "requests", sort: "count", amount: (figures) => figures.count, format: count },
  bytes: {
    name: "bytes",
    sort: "bytes",
    amount: ({ sums }) => (sums.bytes === 0 && sums.unsized > 0 ? null : sums.bytes),
    format: bytes,
  },
};

type Test = (labels: Row<"requests">["labels"]) => boolean;

/** The body came from a copy: a fresh one, a stale one, or one that the origin had just confirmed. */
export const fromCache: Test = ({ tier }) => tier === "memory" || tier === "local" || tier === "upper";
export const fromOrigin: Test = ({ tier }) => tier === "origin";
/** The origin gave no answer, and there was no copy to stand in. */
export const unanswered: Test = ({ tier }) => tier === "failed";

export const amountWhere = ({ rows }: Answer<"requests">, { amount }: Unit, test: Test): number =>
  rows.reduce((total, row) => (test(row.labels) ? total + (amount(row) ?? 0) : total), 0);

export const requestsWhere = (answer: Answer<"requests">, test: Test): number =>
  amountWhere(answer, UNITS.requests, test);

/** What the origin did not have to send, in words. Where that is not known, the bytes sent from the copies stand in. */
export function sparedWhere({ rows }: Answer<"requests">, test: Test): { text: string; unmeasured: number } {
  let [spared, unmeasured] = [0, 0];
  for (const { count: responses, sums } of rows.filter(({ labels }) => test(labels))) {
    const unknown = Math.max(0, responses - sums.spared_known);
    unmeasured += unknown;
    spared += unknown > 0 ? Math.max(sums.spared, sums.bytes) : sums.spared;
  }
  return { text: spared === 0 && unmeasured > 0 ? "–" : bytes(spared), unmeasured };
}
