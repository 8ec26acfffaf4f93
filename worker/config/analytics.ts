import * as v from "valibot";
import { described, flag, wholeNumber } from "./values.ts";

/** Half of what Cloudflare's free plan allows in a day, of requests and of row writes alike. */
const HALF_THE_FREE_PLAN = 50_000;

const dailyBudget = (description: string) =>
  v.optional(described(wholeNumber(20_000, 1_000_000_000), description), HALF_THE_FREE_PLAN);

const days = (most: number, fallback: number, description: string) =>
  v.optional(described(wholeNumber(1, most), description), fallback);

const retentionSchema = v.strictObject({
  minutes: days(7, 1, "Days for which figures are kept by the minute."),
  hours: days(90, 14, "Days for which figures are kept by the hour."),
  days: days(1100, 400, "Days for which figures are kept by the day."),
  events: days(90, 14, "Days for which single firewall events are kept."),
});

export const analyticsSchema = v.optional(
  v.strictObject({
    enabled: flag(true, "Record requests, firewall events and views."),
    daily_requests: dailyBudget("Durable Object requests that analytics may make in a day, on Cloudflare."),
    daily_row_writes: dailyBudget("Durable Object rows that analytics may write in a day, on Cloudflare."),
    retention_days: v.optional(retentionSchema, {}),
  }),
  {},
);

export type AnalyticsConfig = v.InferOutput<typeof analyticsSchema>;
export type Retention = AnalyticsConfig["retention_days"];
