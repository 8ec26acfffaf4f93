import type { Answer, Figures, Row } from "../../../worker/analytics/wire.ts";
import type { Format } from "../../text/format.ts";
import { bytes, count } from "../../text/format.ts";

/** What traffic is measured in. */
export interface Unit {
  name: "requests" | "bytes";
  sort: "count" | "bytes";
  amount(figures: Figures<"requests">): number;
  format: Format;
}

export const UNITS: Record<Unit["name"], Unit> = {
  requests: { name: "requests", sort: "count", amount: (figures) => figures.count, format: count },
  bytes: { name: "bytes", sort: "bytes", amount: ({ sums }) => sums.bytes, format: bytes },
};

type Test = (labels: Row<"requests">["labels"]) => boolean;

/** The body came from a copy: a fresh one, a stale one, or one that the origin had just confirmed. */
export const fromCache: Test = ({ tier }) => tier === "memory" || tier === "local" || tier === "upper";
export const fromOrigin: Test = ({ tier }) => tier === "origin";
/** The origin gave no answer, and there was no copy to stand in. */
export const unanswered: Test = ({ tier }) => tier === "failed";

export const amountWhere = ({ rows }: Answer<"requests">, { amount }: Unit, test: Test): number =>
  rows.reduce((total, row) => (test(row.labels) ? total + amount(row) : total), 0);

export const requestsWhere = (answer: Answer<"requests">, test: Test): number =>
  amountWhere(answer, UNITS.requests, test);
