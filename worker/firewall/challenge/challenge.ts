import type { Config } from "../../config/schema.ts";
import { errorPage, isNavigation, type PageDetails } from "../../http/pages.ts";
import type { Exchange } from "../../pipeline/exchange.ts";
import { sha256 } from "../../util/bytes.ts";
import { challengePage } from "./page.ts";
import { Tokens } from "./tokens.ts";

const COOKIE = "merlon_clearance";
const CLEARANCE = new RegExp(`(?:^|; *)${COOKIE}=([^;]*)`);
const PUZZLE_SECONDS = 600;
const SOLUTION = /^([\w.]{1,64}):\d{1,15}$/;

export interface Challenge {
  /** The client's clearance token, if it has a valid one. */
  clearanceOf(exchange: Exchange): Promise<string | undefined>;
  /** The page for a browser, and an explanation for any other client. */
  ask(exchange: Exchange, details: PageDetails): Promise<Response>;
  /** Serves `/_merlon/challenge`: a POST trades a solution for the cookie, and a GET says whether the cookie holds. */
  answer(exchange: Exchange): Promise<Response>;
}

export function createChallenge({ difficulty, clearance_seconds: lifetime }: Config["challenge"]): Challenge {
  const tokens = new Tokens();

  async function clearanceOf(exchange: Exchange): Promise<string | undefined> {
    const token = CLEARANCE.exec(exchange.facts.headers.get("cookie") ?? "")?.[1] ?? "";
    return (await tokens.isValid(exchange, "clearance", token)) ? token : undefined;
  }

  async function isSolved(exchange: Exchange): Promise<boolean> {
    const [solution, puzzle = ""] = SOLUTION.exec(exchange.facts.headers.get("merlon-solution") ?? "") ?? [];
    if (solution === undefined) return false;
    const zeroBits = Math.clz32(new DataView((await sha256(solution)).buffer).getUint32(0));
    return zeroBits >= difficulty && tokens.isValid(exchange, "puzzle", puzzle);
  }

  return {
    clearanceOf,

    async ask(exchange, details) {
      const { facts } = exchange;
      const response = isNavigation(facts.headers)
        ? challengePage(await tokens.issue(exchange, "puzzle", PUZZLE_SECONDS), difficulty, details)
        : errorPage(
            facts,
            403,
            "This site asks for a check that only a web browser can pass. Open this address in one.",
            details,
          );
      // Scripts written for Cloudflare look for this header to tell a challenge from a refusal.
      response.headers.set("cf-mitigated", "challenge");
      return response;
    },

    async answer(exchange) {
      const { facts } = exchange;
      const solving = facts.method === "POST";
      if (!(await (solving ? isSolved(exchange) : clearanceOf(exchange)))) {
        return errorPage(
          facts,
          403,
          solving ? "The solution is wrong or too old." : "There is no valid clearance cookie.",
        );
      }
      const headers = new Headers({ "cache-control": "no-store" });
      if (solving) {
        const attributes = `Max-Age=${lifetime}; Path=/; HttpOnly; SameSite=Lax${facts.scheme === "https" ? "; Secure" : ""}`;
        headers.set(
          "set-cookie",
          `${COOKIE}=${await tokens.issue(exchange, "clearance", lifetime)}; ${attributes}`,
        );
      }
      return new Response(null, { status: 204, headers });
    },
  };
}
