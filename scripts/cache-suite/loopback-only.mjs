// Loaded before the suite's origin, which would otherwise listen on every interface.
import { Server } from "node:net";

const { listen } = Server.prototype;
Object.assign(Server.prototype, {
  /** @this {Server} */
  listen(/** @type {string} */ port) {
    return Reflect.apply(listen, this, [Number(port), "127.0.0.1"]);
  },
});
