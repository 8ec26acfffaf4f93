import { useRef } from "preact/hooks";
import { Notice } from "../components/notice.tsx";
import { signIn } from "../state/api.ts";
import { Brand } from "./brand.tsx";

export function SignIn({ refused }: { refused: boolean | undefined }) {
  const field = useRef<HTMLInputElement>(null);

  function submit(event: Event): void {
    event.preventDefault();
    signIn(field.current?.value ?? "");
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
              It must be the value of <code>MERLON_ADMIN_TOKEN</code>, and <code>npm start</code> makes a new
              one each time.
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
