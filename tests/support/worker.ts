// The Worker under which tests run inside workerd. It only hosts the Durable Objects; tests build their own edges.
export * from "../../worker/objects.ts";

export default { fetch: () => new Response(null, { status: 404 }) };
