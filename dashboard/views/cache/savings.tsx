import { Stat } from "../../components/stat.tsx";
import { both, useQuery } from "../../state/load.ts";
import { bytes, count, counted, orDash, percent, shareOf } from "../../text/format.ts";
import { useTiers } from "./served-by.tsx";
import { fromCache, fromOrigin, requestsWhere, sparedWhere, unanswered } from "./traffic.ts";

export function RequestsStat() {
  return (
    <Stat
      title="Requests"
      load={useTiers()}
      read={({ total: { count: requests, sums } }) => [
        count(requests),
        sums.unsized > 0 && sums.bytes === 0
          ? "bytes sent are not known"
          : `${sums.unsized > 0 ? "over " : ""}${bytes(sums.bytes)} sent`,
      ]}
    />
  );
}

export function HitRatioStat() {
  return (
    <Stat
      title="Served from cache"
      load={both(useTiers(), useQuery("requests", { group: "cache" }))}
      read={(answer) => {
        const cached = requestsWhere(answer, fromCache);
        const all = cached + requestsWhere(answer, fromOrigin) + requestsWhere(answer, unanswered);
        const confirmed = requestsWhere(answer.other, ({ cache }) => cache === "revalidated");
        const asked = confirmed > 0 ? `; ${count(confirmed)} after checking with the origin` : "";
        return [
          orDash(percent, shareOf(cached, all)),
          `${count(cached)} of ${count(all)} let through${asked}`,
        ];
      }}
    />
  );
}

export function BytesSavedStat() {
  return (
    <Stat
      title="Bytes saved"
      load={useTiers()}
      read={(answer) => {
        const { text, unmeasured } = sparedWhere(answer, fromCache);
        const caveat = unmeasured > 0 ? `; estimated for ${counted(unmeasured, "response")}` : "";
        return [text, `not sent by the origin${caveat}`];
      }}
    />
  );
}

export function OriginRequestsStat() {
  return (
    <Stat
      title="Served by the origin"
      load={useTiers()}
      read={(answer) => {
        const failed = requestsWhere(answer, unanswered);
        const note = failed > 0 ? `${count(failed)} more got no answer from it` : "misses and bypasses";
        return [count(requestsWhere(answer, fromOrigin)), note];
      }}
    />
  );
}
