import * as v from "valibot";
import { described, flag, wholeNumber } from "./values.ts";

export const clientsSchema = v.optional(
  v.strictObject({
    enabled: flag(
      false,
      "Keep the addresses of the busiest clients, and of firewall events, for a short time.",
    ),
    retention_hours: v.optional(described(wholeNumber(1, 168), "Hours for which an address is kept."), 24),
  }),
  {},
);

export type ClientsConfig = v.InferOutput<typeof clientsSchema>;

/** For how many hours an address may be kept: 0 while `[clients]` is off. */
export const addressHoursOf = (clients: ClientsConfig | undefined): number =>
  clients?.enabled ? clients.retention_hours : 0;
