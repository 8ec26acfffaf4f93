// The beacon with attribution and errors. FCP and TTFB need no culprit, so their plain versions keep it small.
import { onCLS } from "web-vitals/attribution/onCLS.js";
import { onINP } from "web-vitals/attribution/onINP.js";
import { onLCP } from "web-vitals/attribution/onLCP.js";
import { onFCP } from "web-vitals/onFCP.js";
import { onTTFB } from "web-vitals/onTTFB.js";
import { type ExplainedMetric, explain, exposeTargets } from "./attribution.ts";
import { watchErrors } from "./errors.ts";
import { quietly } from "./quietly.ts";
import { start } from "./start.ts";

function setUp(): void {
  exposeTargets();
  watchErrors();
}

quietly(() => start<ExplainedMetric>([onLCP, onCLS, onINP, onFCP, onTTFB], { setUp, explain }))();
