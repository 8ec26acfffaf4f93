import { afterEach, expect, it, vi } from "vitest";
import { loadEngineModule } from "../../../cli/package.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { createArrivals } from "../../../worker/pipeline/arrival.ts";
import { createDrafts } from "../../../worker/trace/drafts.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";

afterEach(() => vi.restoreAllMocks());

it("does not grow Wasm memory from one draft to the next", () => {
  const { Instance } = WebAssembly;
  const memories = [];
  vi.spyOn(WebAssembly, "Instance").mockImplementation(
    class extends Instance {
      constructor(...args) {
        super(...args);
        memories.push(this.exports.memory);
      }
    },
  );
  const addresses = Array.from({ length: 1000 }, (_, index) => `10.0.${index >> 8}.${index & 255}`);
  const config = parseConfig({ lists: { many: addresses } });
  const { facts } = createArrivals(config)(offlineRequest({ url: "/a7", ip: "10.0.0.1" }), {});
  const drafts = createDrafts(config, loadEngineModule());
  const bytesAfter = (rounds) => {
    for (let round = 0; round < rounds; round++) {
      const expression = `ip.src in $many and http.request.uri.path matches "^/[a-z]+${round}$"`;
      expect(drafts.evaluate(expression, facts)).toEqual({ matches: round === 7 });
      expect(drafts.evaluate(`${expression} and`, facts)).toHaveProperty("problem");
    }
    return memories.map(({ buffer }) => buffer.byteLength);
  };

  const warm = bytesAfter(100);
  expect(warm).toHaveLength(1);
  expect(bytesAfter(1000)).toEqual(warm);
});
