import type { Answer } from "../../../worker/analytics/wire.ts";
import type { ServerHealth } from "../../../worker/endpoints/status-wire.ts";
import { sum } from "../../charts/series.ts";
import { both, type Load, useApi, useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";

export interface Server {
  pool: string;
  backend: string;
  /** As last seen, whatever the page's time range. `idle` is a server that nothing is known of. */
  state: "up" | "failing" | "down" | "idle";
  requests: number;
  failures: number;
  p75: number | null;
}

type Tries = Answer<"origins">["rows"];
type Named = { pool?: string; backend?: string };

const BY_RESULT = { group: "pool,backend,result", limit: 1000 };
const keyOf = ({ pool, backend }: Named) => JSON.stringify([pool, backend]);
const total = (tries: Tries) => sum(tries.map(({ count }) => count));
const failed = (tries: Tries) => tries.filter(({ labels }) => labels.result !== "ok");

/** Each origin server, from what every isolate has stored and what the one that answered knows. */
export function useServers(): Load<Answer<"origins"> & { servers: Server[] }> {
  const live = useStatus().origins;
  const overall = useQuery("origins", { group: "pool,backend" });
  const byResult = useQuery("origins", BY_RESULT);
  const lately = useApi<Answer<"origins">>("/analytics/origins", {
    ...BY_RESULT,
    from: "-3h",
    interval: "auto",
  });
  const { data, ...load } = both(overall, both(byResult, lately));
  if (!data) return load;
  const named = new Map(
    [...data.rows.map(({ labels }) => labels), ...live].map((each) => [keyOf(each), each]),
  );
  const servers = Array.from(named, ([key, { pool = "", backend = "" }]): Server => {
    const own = ({ rows }: Answer<"origins">) => rows.filter(({ labels }) => keyOf(labels) === key);
    const [tries, recent] = [own(data.other), own(data.other.other)];
    const health = live.find((server) => keyOf(server) === key);
    return {
      pool,
      backend,
      state: stateOf(health, recent.length > 0 ? recent : tries),
      requests: total(tries),
      failures: total(failed(tries)),
      p75: own(data)[0]?.measures.time.p75 ?? null,
    };
  });
  return { ...load, data: { ...data, servers } };
}

/** The last step of time that has any tries decides, so a restart forgets nothing. */
function stateOf(health: ServerHealth | undefined, tries: Tries): Server["state"] {
  if (health?.state === "down") return "down";
  if (tries.length === 0) return health?.requests ? "up" : "idle";
  const lastStep = Math.max(...tries.map(({ time }) => time));
  const last = tries.filter(({ time }) => time === lastStep);
  if (last.every(({ labels: { result } }) => result === "unreachable" || result === "timeout")) return "down";
  return total(failed(last)) * 2 >= total(last) ? "failing" : "up";
}
