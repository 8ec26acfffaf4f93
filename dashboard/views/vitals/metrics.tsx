import type { ComponentChildren } from "preact";
import { THRESHOLDS } from "../../../worker/analytics/datasets.ts";
import type { Distribution, Vital } from "../../../worker/analytics/wire.ts";
import { NoTraffic, SwitchOn } from "../../components/next-step.tsx";
import type { Part } from "../../components/split-bar.tsx";
import { useStatus } from "../../state/status.ts";
import { duration, type Format, layoutShift } from "../../text/format.ts";

/** The three Core Web Vitals come first. */
export const METRICS = ["LCP", "INP", "CLS", "FCP", "TTFB", "FID"] as const satisfies Vital[];

export const METRIC_NAMES: Record<Vital, string> = {
  LCP: "Largest Contentful Paint",
  INP: "Interaction to Next Paint",
  CLS: "Cumulative Layout Shift",
  FCP: "First Contentful Paint",
  TTFB: "Time to First Byte",
  FID: "First Input Delay",
};

export const formatOf = (metric: string | undefined): Format => (metric === "CLS" ? layoutShift : duration);

const RATINGS = [
  { name: "Good", tone: "good", colour: "green" },
  { name: "Needs improvement", tone: "warn", colour: "amber" },
  { name: "Poor", tone: "bad", colour: "red" },
] as const;

export function ratingOf(metric: Vital, value: number) {
  const [good, poor] = THRESHOLDS[metric];
  return value <= good ? RATINGS[0] : value <= poor ? RATINGS[1] : RATINGS[2];
}

export function splitOf({ good, needsImprovement, poor }: Distribution): Part[] {
  const counts = [good, needsImprovement, poor];
  return RATINGS.map(({ name, colour }, index) => ({ name, colour, value: counts[index] ?? 0 }));
}

/** For an empty panel. `children` say what it means while the beacon is reporting. */
export function NoViews({ children = <NoTraffic what="page views" /> }: { children?: ComponentChildren }) {
  const { beacon, mode } = useStatus();
  if (!beacon.enabled) return <SwitchOn feature="beacon" section="beacon" />;
  if (mode === "bypass" && beacon.inject !== false)
    return (
      <>While Merlon is bypassed it adds the beacon to no page, so only pages with their own tag report.</>
    );
  return <>{children}</>;
}
