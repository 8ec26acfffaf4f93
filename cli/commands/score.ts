import { instantiate } from "../../wasm/pkg/engine.js";
import { ATTACKS } from "../../worker/engine/attacks.ts";
import { Scorer } from "../../worker/engine/scorer.ts";
import { defineCommand } from "../command.ts";
import { answerJsonLines } from "../json-lines.ts";
import { loadEngineModule } from "../package.ts";

export const command = defineCommand({
  help: `Usage: merlon score < values.jsonl

Gives the attack score of each value, from 1 (an attack) to 99 (clean).
Each line in is {"text": "..."}: one decoded parameter value, or a path.
Each line out has score, class, the reason if it is an attack, and a score for each of:
  ${ATTACKS.join(", ")}

Example:
  echo '{"text": "1 union select password from users"}' | merlon score`,
  options: {},
  async run() {
    const scorer = new Scorer(instantiate(loadEngineModule()), { cacheBytes: 0 });
    await answerJsonLines(({ text }) => {
      if (typeof text !== "string") throw new Error('"text" must be a string');
      return scorer.scoreText(text);
    });
    return 0;
  },
});
