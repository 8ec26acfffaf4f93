import { Hono } from "hono";
import { merlon } from "merlon/hono";

const app = new Hono();

app.use(
  merlon({
    rules: [{ id: "no-admin", expression: 'starts_with(http.request.uri.path, "/admin")', action: "block" }],
    onBlock: (c, verdict) => c.json({ error: "blocked", id: verdict.requestId }, 403),
  }),
);

app.post("/comments", async (c) =>
  c.json({ saved: await c.req.json(), score: c.get("merlon").score?.score }),
);

export default app;
