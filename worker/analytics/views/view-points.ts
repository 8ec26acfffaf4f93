import type { View } from "../batch.ts";
import type { Point } from "../points.ts";
import { floorTo, MINUTE } from "../time.ts";
import type { Dataset } from "../wire.ts";

export const VIEW_DATASETS = ["vitals", "timings", "culprits", "errors"] as const satisfies Dataset[];

/** What one view adds to a dataset. */
export function pointsOfView(view: View, dataset: Dataset): Point[] {
  const point = (labels: string[], values: Point["values"]): Point => ({
    time: floorTo(view.time, MINUTE),
    labels: [...view.labels, ...labels],
    count: view.weight,
    samples: 1,
    sums: [],
    values,
  });
  switch (dataset) {
    case "vitals":
      return [point([], view.vitals)];
    case "timings":
      return view.timings.some((value) => value !== null) ? [point([], view.timings)] : [];
    case "culprits":
      return view.culprits.map(({ metric, element, resource, value }) =>
        point([metric, element, resource], [value]),
      );
    case "errors":
      return view.errors.map(({ message, location }) => point([message, location], []));
    default:
      return [];
  }
}
