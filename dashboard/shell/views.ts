import type { FunctionComponent } from "preact";
import { CachePage } from "../views/cache/page.tsx";
import { ClientsPage } from "../views/clients/page.tsx";
import { ComponentsPage } from "../views/components/page.tsx";
import { FirewallPage } from "../views/firewall/page.tsx";
import { LivePage } from "../views/live/page.tsx";
import { NetworkPage } from "../views/network/page.tsx";
import { OverviewPage } from "../views/overview/page.tsx";
import { RulesPage } from "../views/rules/page.tsx";
import { VitalsPage } from "../views/vitals/page.tsx";

export interface View {
  /** As the URL names it. */
  name: string;
  title: string;
  Page: FunctionComponent;
  /** True if it shows only the present. */
  timeless?: boolean;
}

export const VIEWS: [View, ...View[]] = [
  { name: "overview", title: "Overview", Page: OverviewPage },
  { name: "cache", title: "Cache", Page: CachePage },
  { name: "firewall", title: "Firewall", Page: FirewallPage },
  { name: "clients", title: "Clients", Page: ClientsPage },
  { name: "live", title: "Live", Page: LivePage, timeless: true },
  { name: "vitals", title: "Web Vitals", Page: VitalsPage },
  { name: "network", title: "Network", Page: NetworkPage },
  { name: "components", title: "Components", Page: ComponentsPage },
  { name: "rules", title: "Rules", Page: RulesPage },
];

export const viewNamed = (wanted: string | null): View =>
  VIEWS.find(({ name }) => name === wanted) ?? VIEWS[0];
