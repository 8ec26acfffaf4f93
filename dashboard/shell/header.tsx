import { Badge } from "../components/badge.tsx";
import { Icon } from "../components/icon.tsx";
import { signOut } from "../state/api.ts";
import { linkTo, usePlace } from "../state/place.ts";
import { clearDraft } from "../views/rules/draft.ts";
import { Brand } from "./brand.tsx";
import { ModeBadge } from "./mode.tsx";
import { VIEWS, type View } from "./views.ts";

/** The playground may hold cookies and keys, which the next person at this browser must not see. */
function leave(): void {
  clearDraft();
  signOut();
}

export function Header({ current, unreachable }: { current: View; unreachable: boolean }) {
  usePlace();
  return (
    <header class="top">
      <Brand />
      <nav class="views" aria-label="Views">
        {VIEWS.map(({ name, title }) => (
          <a
            key={name}
            href={linkTo({ view: name, by: undefined, sort: undefined, request_id: undefined })}
            aria-current={name === current.name && "page"}
          >
            {title}
          </a>
        ))}
      </nav>
      <span class="mode" role="status">
        {unreachable ? <Badge tone="bad">Not answering</Badge> : <ModeBadge />}
      </span>
      <button type="button" class="quiet" onClick={leave} aria-label="Sign out" title="Sign out">
        <Icon name="leave" />
      </button>
    </header>
  );
}
