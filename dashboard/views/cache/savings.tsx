import { Stat } from "../../components/stat.tsx";
import { bytes, count, orDash, percent, shareOf } from "../../text/format.ts";
import { useTiers } from "./served-by.tsx";
import { amountWhere, fromCache, fromOrigin, UNITS } from "./traffic.ts";

export function RequestsStat() {
  return (
    <Stat
      title="Requests"
      load={useTiers()}
      read={({ total: { count: requests, sums } }) => [
        count(requests),
        `${sums.unsized > 0 ? "over " : ""}${bytes(sums.bytes)} sent`,
      ]}
    />
  );
}

export function HitRatioStat() {
  return (
    <Stat
      title="Served from cache"
      load={useTiers()}
      read={(answer) => {
        const cached = amountWhere(answer, UNITS.requests, fromCache);
        const all = cached + amountWhere(answer, UNITS.requests, fromOrigin);
        return [orDash(percent, shareOf(cached, all)), `${count(cached)} of ${count(all)} let through`];
      }}
    />
  );
}

export function BytesSavedStat() {
  return (
    <Stat
      title="Bytes saved"
      load={useTiers()}
      read={(answer) => [bytes(amountWhere(answer, UNITS.bytes, fromCache)), "not sent by the origin"]}
    />
  );
}

export function OriginRequestsStat() {
  return (
    <Stat
      title="Served by the origin"
      load={useTiers()}
      read={(answer) => [count(amountWhere(answer, UNITS.requests, fromOrigin)), "misses and bypasses"]}
    />
  );
}
