import { useEffect } from "preact/hooks";
import type { Status } from "../../worker/endpoints/status-wire.ts";
import { Failure, Loading } from "../components/panel.tsx";
import { session } from "../state/api.ts";
import { refresh, useApi } from "../state/load.ts";
import { usePlace } from "../state/place.ts";
import { StatusContext } from "../state/status.ts";
import { useStore } from "../state/store.ts";
import { Header } from "./header.tsx";
import { ModeBanner } from "./mode.tsx";
import { SignIn } from "./sign-in.tsx";
import { Toolbar } from "./toolbar.tsx";
import { viewNamed } from "./views.ts";

const REFRESH_MS = 10_000;

export function App() {
  const { signedIn, refused } = useStore(session);
  return signedIn ? <Dashboard /> : <SignIn refused={refused} />;
}

function Dashboard() {
  const { data: status, error } = useApi<Status>("/status");
  const view = viewNamed(usePlace().get("view"));
  // On Cloudflare each query spends the day's quota, so the reader asks for each refresh.
  useAutoRefresh(status !== undefined && status.runtime !== "cloudflare");
  useEffect(() => {
    document.title = `${view.title} · Merlon`;
    scrollTo(0, 0);
  }, [view]);

  if (!status) return <main class="gate">{error ? <Failure cause={error} /> : <Loading />}</main>;
  return (
    <StatusContext.Provider value={status}>
      <Header current={view} unreachable={error !== undefined} />
      <ModeBanner />
      <main>
        <Toolbar title={view.title} />
        <div class="grid">
          <view.Page />
        </div>
      </main>
    </StatusContext.Provider>
  );
}

function useAutoRefresh(wanted: boolean): void {
  useEffect(() => {
    if (!wanted) return undefined;
    // Rows must not move while someone reads one that they opened.
    const timer = setInterval(
      () => document.hidden || document.querySelector("tr.open") || refresh(),
      REFRESH_MS,
    );
    return () => clearInterval(timer);
  }, [wanted]);
}
