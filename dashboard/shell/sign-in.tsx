import { useEffect, useRef } from "preact/hooks";
import { Message } from "../components/message.tsx";
import { Notice } from "../components/notice.tsx";
import { signIn } from "../state/api.ts";
import { refresh } from "../state/load.ts";
import { Brand } from "./brand.tsx";

/** `failure` is why the last token could not be tried at all. */
export function SignIn({ refused, failure }: { refused?: boolean | undefined; failure?: string }) {
  const field = useRef<HTMLInputElement>(null);

  useEffect(() => field.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    signIn(field.current?.value ?? "");
    refresh();
  }

  return (
    <main class="gate">
      <form class="card stack" onSubmit={submit}>
        <h1>
          <Brand />
        </h1>
        {refused && (
          <div role="alert">
            <Notice tone="bad" title="That token was refused.">
              It must be the value of <code>MERLON_ADMIN_TOKEN</code> or <code>MERLON_READ_TOKEN</code>, and{" "}
              <code>npm start</code> makes a new one each time.
            </Notice>
          </div>
        )}
        {failure && (
          <div role="alert">
            <Notice tone="bad" title="You are not signed in.">
              <Message text={failure} />
            </Notice>
          </div>
        )}
        <label>
          Admin token
          <input ref={field} type="password" autocomplete="off" required />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">The token stays in this tab's memory only, so a reload asks for it again.</p>
      </form>
    </main>
  );
}
