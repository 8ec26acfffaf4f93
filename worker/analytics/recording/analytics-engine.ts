import { degraded } from "../../util/log.ts";
import type { Point } from "../points.ts";
import type { Dataset } from "../wire.ts";

/** A double cannot be left out, and no measure is negative. */
const NOT_MEASURED = -1;

/** Copies a point to Workers Analytics Engine, before any sampling. `extra` follows its labels. */
export function mirror(
  engine: AnalyticsEngineDataset,
  dataset: Dataset,
  point: Point,
  extra: string[] = [],
): void {
  try {
    engine.writeDataPoint({
      indexes: [dataset],
      blobs: [...point.labels, ...extra],
      doubles: [point.count, ...point.sums, ...point.values.map((value) => value ?? NOT_MEASURED)],
    });
  } catch (error) {
    degraded("analytics", error);
  }
}
