import type { Distribution, Vital, VitalsAnswer } from "../../../worker/analytics/wire.ts";
import { Empty, Panel } from "../../components/panel.tsx";
import { SplitBar } from "../../components/split-bar.tsx";
import { useApi } from "../../state/load.ts";
import { linkTo } from "../../state/place.ts";
import { useSelection } from "../../state/selection.ts";
import { counted, orDash } from "../../text/format.ts";
import { formatOf, METRIC_NAMES, METRICS, NoViews, ratingOf, splitOf } from "./metrics.tsx";

/** Each vital's p75 and split. A card leads to that vital's chart. */
export function VitalCards({ chosen }: { chosen?: Vital }) {
  const load = useApi<VitalsAnswer>("/vitals", useSelection());
  const { views = 0, metrics } = load.data ?? {};
  return (
    <Panel
      title="Web Vitals at p75"
      hint={
        views > 0 &&
        `From ${counted(views, "page view")}. Each bar splits them into good, needs improvement and poor`
      }
      load={load}
    >
      {metrics && views > 0 ? (
        <div class="vitals">
          {METRICS.map((metric) => (
            <Card key={metric} metric={metric} figures={metrics[metric]} chosen={metric === chosen} />
          ))}
        </div>
      ) : (
        <Empty>
          <NoViews />
        </Empty>
      )}
    </Panel>
  );
}

function Card({ metric, figures, chosen }: { metric: Vital; figures: Distribution; chosen: boolean }) {
  const { p75, samples, thin } = figures;
  const rating = p75 === null ? undefined : ratingOf(metric, p75);
  const parts = splitOf(figures);
  return (
    <a class="vital" href={linkTo({ view: "vitals", vital: metric })} aria-current={chosen}>
      <h3>
        <abbr title={METRIC_NAMES[metric]}>{metric}</abbr>
      </h3>
      <p class="figure">{orDash(formatOf(metric), p75)}</p>
      <p class={`rating ${rating?.tone ?? "plain"}`}>{rating?.name ?? "Not measured"}</p>
      <SplitBar parts={parts} />
      <p class="muted small">
        {samples > 0 && `${parts.map(({ value }) => Math.round((100 * value) / figures.count)).join(" / ")}%`}
      </p>
      <p class="muted small">
        {counted(samples, "sample")}
        {thin && samples > 0 && ", too few"}
      </p>
    </a>
  );
}
