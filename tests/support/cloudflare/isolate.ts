// What differs inside an isolate on Cloudflare: its clocks, its limits, and the way to its objects.
// It must be imported before the Worker's own code.
import { env, WorkerEntrypoint } from "cloudflare:workers";
import { AsyncLocalStorage } from "node:async_hooks";

const { settings, objects: bindings } = env.DEPLOYMENT;
const invocation = new AsyncLocalStorage();
const objectCalls = [];
const meters = new Map();
let busy = 0;

// Clocks move only when I/O ends, and read 0 at start-up.
const realNow = Date.now;
let ahead = 0;
let now = 0;
function tick() {
  now = realNow() + ahead;
}
globalThis.Date = new Proxy(Date, {
  construct: (target, values) => new target(...(values.length > 0 ? values : [now])),
});
Date.now = () => now;
performance.now = () => now;

const realTimeout = setTimeout;
globalThis.setTimeout = (callback, ms, ...values) =>
  realTimeout(() => {
    tick();
    callback(...values);
  }, ms);

function wrap(owner, names, around) {
  for (const name of names) {
    const original = owner[name];
    owner[name] = function wrapped(...values) {
      return around(() => original.apply(this, values), name);
    };
  }
}

const io = (call) => call().finally(tick);

async function subrequest(call) {
  const current = invocation.getStore();
  if (current && ++current.subrequests > settings.subrequests) throw new Error("Too many subrequests.");
  return io(call);
}

wrap(scheduler, ["wait"], io);
wrap(ReadableStream.prototype, ["pipeTo"], io);
wrap(ReadableStreamDefaultReader.prototype, ["read"], io);
wrap(ReadableStreamBYOBReader.prototype, ["read", "readAtLeast"], io);
wrap(Body.prototype, ["arrayBuffer", "bytes", "text", "json"], io);
wrap(globalThis, ["fetch"], subrequest);
wrap(Cache.prototype, ["match", "put", "delete"], (call, name) =>
  subrequest(settings.cacheApi ? call : async () => (name === "delete" ? false : undefined)),
);

/** The bindings, with each object as far away as the network says. `caller` is an isolate's number or an object's id. */
function withDistance(real, caller) {
  const namespaces = Object.keys(bindings).map((binding) => {
    const namespace = real[binding];
    const get = (id, options) => distantStub(namespace, id, { binding, hint: options?.locationHint, caller });
    const idFromName = (name) => namespace.idFromName(name);
    return [binding, { get, idFromName, getByName: (name, options) => get(idFromName(name), options) }];
  });
  return { ...real, ...Object.fromEntries(namespaces) };
}

function distantStub(namespace, id, { binding, hint, caller }) {
  async function call(method, values) {
    const current = invocation.getStore();
    const place = await env.NETWORK.locate({ id: id.toString(), binding, hint, caller });
    const { region, far } = place;
    const record = { binding, name: id.name, method, from: env.CALLER, region, far, waited: false };
    objectCalls.push(record);
    const travel = () => scheduler.wait(far ? settings.distance / 2 : 0);
    try {
      await travel();
      if (settings.failing.includes(binding)) throw new Error("Exceeded allowed volume of requests.");
      return await namespace.get(id)[method](...values);
    } finally {
      await travel();
      record.waited = current?.hasAnswered === false;
    }
  }
  return new Proxy(
    { id, name: id.name },
    { get: (own, name) => (name in own || name === "then" ? own[name] : (...values) => call(name, values)) },
  );
}

let edgeEnv;

export const asWorker = (edge) => ({
  fetch(request, real, ctx) {
    tick();
    edgeEnv ??= withDistance(real, env.CALLER);
    const waitUntil = ctx.waitUntil.bind(ctx);
    ctx.waitUntil = (work) => {
      busy++;
      waitUntil(Promise.resolve(work).finally(() => busy--));
    };
    const current = { subrequests: 0, hasAnswered: false };
    return invocation.run(current, async () => {
      const response = await edge.fetch(request, edgeEnv, ctx);
      current.hasAnswered = true;
      return response;
    });
  },
});

/** Meters a Durable Object class, and moves the clock when a call reaches it. */
export function asObject(Base, className) {
  const meter = { starts: 0, cursors: [] };
  meters.set(className, meter);

  class Metered extends Base {
    constructor(ctx, real) {
      tick();
      meter.starts++;
      wrap(ctx.storage.sql, ["exec"], (exec) => meter.cursors[meter.cursors.push(exec()) - 1]);
      super(ctx, withDistance(real, ctx.id.toString()));
    }

    async hibernateNow() {
      await this.ctx.storage.sync();
      this.ctx.abort("hibernating");
    }
  }
  for (let owner = Base.prototype; owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      if (typeof value !== "function" || Object.hasOwn(Metered.prototype, name)) continue;
      Metered.prototype[name] = function called(...values) {
        tick();
        return value.apply(this, values);
      };
    }
  }
  return Metered;
}

export class Control extends WorkerEntrypoint {
  set(changes) {
    Object.assign(settings, changes);
  }

  runAhead(ms) {
    ahead = ms;
  }

  isBusy() {
    return busy > 0;
  }

  async hibernate(binding, id) {
    // The call fails, since its object ends in it.
    await Promise.allSettled([env[binding].get(env[binding].idFromString(id)).hibernateNow()]);
  }

  usage() {
    const objects = [...meters].map(([className, meter]) => {
      const { starts, cursors } = meter;
      Object.assign(meter, { starts: 0, cursors: [] });
      const total = (name) => cursors.reduce((sum, cursor) => sum + cursor[name], 0);
      return [className, { starts, rowsRead: total("rowsRead"), rowsWritten: total("rowsWritten") }];
    });
    return { objectCalls: objectCalls.splice(0), objects: Object.fromEntries(objects) };
  }
}
