import { useEffect } from "preact/hooks";
import type { Status } from "../../worker/endpoints/status-wire.ts";
import { Loading } from "../components/panel.tsx";
import { session } from "../state/api.ts";
import { openRows, refresh, useApi } from "../state/load.ts";
import { usePlace } from "../state/place.ts";
import { StatusContext } from "../state/status.ts";
import { useStore } from "../state/store.ts";
import { Header } from "./header.tsx";
import { AnalyticsBanner, ModeBanner, UnderAttackBanner } from "./mode.tsx";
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
  const isLive = status !== undefined && status.runtime !== "cloudflare";
  useAutoRefresh(isLive);
  useEffect(() => {
    document.title = `${view.title} · Merlon`;
    scrollTo(0, 0);
  }, [view]);

  if (!status && error) return <SignIn failure={error} />;
  if (!status) {
    return (
      <main class="gate">
        <Loading />
      </main>
    );
  }
  return (
    <StatusContext.Provider value={status}>
      <Header current={view} unreachable={error !== undefined} />
      <ModeBanner />
      <UnderAttackBanner />
      <AnalyticsBanner />
      <main>
        <Toolbar view={view} isLive={isLive} />
        <div class="grid">
          <view.Page />
        </div>
      </main>
    </StatusContext.Provider>
  );
}

/** A row must not move from under a click on its Ban or Undo. */
const isInUse = () =>
  document.hidden || openRows.value > 0 || document.querySelector(".action:hover, .asking") !== null;

function useAutoRefresh(wanted: boolean): void {
  useEffect(() => {
    if (!wanted) return undefined;
    const timer = setInterval(() => isInUse() || refresh(), REFRESH_MS);
    return () => clearInterval(timer);
  }, [wanted]);
}
