// `[[presets]]`: the exceptions and `skip` rules that a known app needs, by its name.
import * as v from "valibot";
import { normalisePath } from "../http/url.ts";
import { PRESETS, type Preset } from "./presets-apps.ts";
import { PHASES, type Rule, ruleSchema } from "./rules.ts";
import { described, hostname, listOf, text } from "./values.ts";
import type { WafConfig } from "./waf.ts";

const MAX_PRESETS = 32;

/** Managed rules that match the name of a file, which a code host or a file store may hold. */
export const FILE_RULES = [
  "managed-env-file",
  "managed-version-control",
  "managed-credential-file",
  "managed-config-file",
  "managed-source-backup",
  "managed-database-dump",
];

const pathPrefix = v.pipe(
  text(200),
  v.regex(/^\/[^?#*;]*$/, 'must be the start of a path, such as "/git", with no host, query or wildcard'),
  v.transform((prefix) => normalisePath(prefix).replace(/\/$/, "")),
);

export const presetsSchema = v.optional(
  described(
    listOf(
      v.strictObject({
        name: described(v.picklist(Object.keys(PRESETS) as (keyof typeof PRESETS)[]), "The app."),
        host: v.optional(described(hostname, "The host that the app is on. Default: any.")),
        path_prefix: v.optional(
          described(pathPrefix, 'The path that the app is under. Default: "/", or "/admin" for django.'),
        ),
      }),
      MAX_PRESETS,
    ),
    "Known apps, whose fields for code and free text are left out of the attack score.",
  ),
  [],
);

const PATH = "http.request.uri.path";
/** A normalised path has no `..` segment, but Tomcat makes one of `..;`, and so may a server that decodes twice. */
const STAYS_PUT = `not ${PATH} matches r"\\.\\.(?:;|%3B)|%25(?:2[EeFf5]|5[Cc])"`;
/** A rule cannot be skipped for one field. This at least keeps it for a look-up outside the body. */
const QUOTES_IN_BODY_ONLY = [
  'any(http.request.headers.values[*] contains "${")',
  'url_decode(http.cookie) contains "${"',
  'url_decode(http.request.uri, "r") contains "${"',
]
  .map((test) => `not ${test}`)
  .join(" and ");

/** What the presets stand for. It comes after what the file itself has. */
export function expandPresets(presets: v.InferOutput<typeof presetsSchema>) {
  const exceptions: WafConfig["exceptions"] = [];
  const rules: Rule[] = [];
  for (const [index, { name, host, path_prefix }] of presets.entries()) {
    const preset: Preset = PRESETS[name];
    const prefix = (path_prefix ?? preset.prefix ?? "").replace(/[.$()*+[\]]/g, "\\$&");
    const earlier = presets.slice(0, index).filter((other) => other.name === name).length;
    for (const [position, route] of preset.routes.entries()) {
      const { methods, paths, fields, quotes, namesFiles } = route;
      const description = `${name}: ${route.description}`;
      const expression = [
        ...(host ? [`http.host eq "${host}"`] : []),
        ...(methods ? [`http.request.method in {"${methods.join('" "')}"}`] : []),
        `${PATH} matches r"^${prefix}(?:${paths.join("|")})$"`,
        STAYS_PUT,
      ].join(" and ");
      exceptions.push({ description, expression, fields });
      if (!quotes && !namesFiles) continue;
      const skip = v.parse(ruleSchema, {
        description,
        expression: quotes ? `${expression} and ${QUOTES_IN_BODY_ONLY}` : expression,
        action: "skip",
        action_parameters: { rules: { managed: quotes ?? FILE_RULES } },
        logging: { enabled: false },
      });
      const id = `preset-${name}${earlier ? earlier + 1 : ""}-${position + 1}`;
      rules.push({ ...skip, id, phase: PHASES.custom, path: ["presets", index] });
    }
  }
  return { exceptions, rules };
}
