import type { Change } from "../../../worker/live/wire.ts";
import { count } from "../../text/format.ts";

const MOST_NAMED = 5;

const some = (items: string[]) =>
  items.slice(0, MOST_NAMED).join(", ") +
  (items.length > MOST_NAMED ? ` and ${count(items.length - MOST_NAMED)} more` : "");

export function describe(change: Change): [kind: string, subject: string] {
  switch (change.kind) {
    case "ban":
      return [change.offence ? "Automatic ban" : "Ban", change.address];
    case "list": {
      const ways = (["add", "remove"] as const).filter((way) => change[way].length > 0);
      return ["List", `$${change.list}: ${ways.map((way) => `${way} ${some(change[way])}`).join("; ")}`];
    }
    case "rule":
      return ["Rule", `${change.rule.ratelimit ? "limit" : change.rule.action} ${change.rule.expression}`];
    case "exception":
      return ["Exception", `${some(change.exception.fields)} where ${change.exception.expression ?? "true"}`];
    case "mode":
      return ["Mode", change.mode];
    case "under-attack":
      return ["Under attack", "every visitor is challenged"];
    case "pardon":
      return ["Freed", `${change.address ?? change.key} from ${change.rule}`];
  }
}
