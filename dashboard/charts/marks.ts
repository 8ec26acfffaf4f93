import type uPlot from "uplot";
import type { ChartData } from "./series.ts";

/** Draws a chart's limits across it, and its marks down it, numbered as in the legend. */
export function drawMarks(plot: uPlot, chart: ChartData, colour: (name: string) => string): void {
  const { ctx, bbox } = plot;
  const unit = devicePixelRatio;
  const dashed = (x: number, y: number, width: number, height: number) => {
    ctx.beginPath();
    ctx.moveTo(x, y);
    ctx.lineTo(x + width, y + height);
    ctx.stroke();
  };
  ctx.save();
  ctx.lineWidth = unit;
  ctx.setLineDash([4 * unit, 4 * unit]);
  ctx.font = `600 ${10 * unit}px ${getComputedStyle(plot.root).fontFamily}`;
  ctx.textAlign = "center";
  ctx.textBaseline = "middle";

  for (const limit of chart.limits ?? []) {
    const y = plot.valToPos(limit.at, "y", true);
    ctx.strokeStyle = colour(limit.colour);
    if (y >= bbox.top) dashed(bbox.left, y, bbox.width, 0);
  }
  for (const [index, mark] of (chart.marks ?? []).entries()) {
    const x = plot.valToPos(mark.at + chart.stepSize / 2, "x", true);
    ctx.strokeStyle = ctx.fillStyle = colour(mark.colour);
    dashed(x, bbox.top, 0, bbox.height);
    ctx.beginPath();
    ctx.arc(x, bbox.top, 8 * unit, 0, 2 * Math.PI);
    ctx.fill();
    ctx.fillStyle = colour("card");
    ctx.fillText(String(index + 1), x, bbox.top + unit / 2);
  }
  ctx.restore();
}
