import * as v from "valibot";
import { flag } from "./values.ts";

export const liveSchema = v.optional(
  v.strictObject({
    enabled: flag(false, "Let the admin token ban, add rules and set the mode, with no deploy."),
  }),
  {},
);
