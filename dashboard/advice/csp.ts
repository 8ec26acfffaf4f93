// Adds the beacon to a site's own Content-Security-Policy. Lines cannot simply be appended to one: a second
// `script-src` is ignored, and a first one takes the place of `default-src`.

export interface Needs {
  scripts: string[];
  connections: string[];
}

export interface PolicyAdvice {
  /** Absent when the policy needs no change. */
  policy?: string;
  /** True where only a nonce can admit a script, whatever hosts are listed. */
  needsNonce: boolean;
}

type Directive = [name: string, ...sources: string[]];

/** The first that a policy has is the one that browsers obey. */
const FOR_SCRIPTS = ["script-src-elem", "script-src", "default-src"];
const FOR_CONNECTIONS = ["connect-src", "default-src"];
const NAME =
  /^(?:[a-z]+-src(?:-elem|-attr)?|base-uri|sandbox|form-action|frame-ancestors|report-(?:uri|to)|upgrade-insecure-requests|block-all-mixed-content|require-trusted-types-for|trusted-types)$/;

/** Takes a policy, its whole header line, or its `<meta>` tag. Undefined if the text is none of those. */
export function allowBeacon(pasted: string, needs: Needs): PolicyAdvice | undefined {
  // A comma separates policies, and each must allow a request.
  const policies = bare(pasted).split(",").map(parse);
  if (!policies.every(([first]) => first && NAME.test(first[0]))) return undefined;
  const before = written(policies);
  const needsNonce = policies.some((policy) =>
    governing(policy, FOR_SCRIPTS)?.some((source) => source.toLowerCase() === "'strict-dynamic'"),
  );
  for (const policy of policies) {
    allow(policy, FOR_SCRIPTS, "script-src", needs.scripts);
    allow(policy, FOR_CONNECTIONS, "connect-src", needs.connections);
  }
  const after = written(policies);
  return { needsNonce, ...(after !== before && { policy: after }) };
}

/** No policy holds a double quote, so in a tag or a server's config it is the last text between two. */
function bare(pasted: string): string {
  const quoted = /\bcontent="([^"]*)"/i.exec(pasted) ?? /"([^"]*)"[^"]*$/.exec(pasted);
  return (quoted?.[1] ?? pasted).replace(/^\s*content-security-policy(?:-report-only)?:/i, "");
}

function parse(policy: string): Directive[] {
  return policy
    .split(";")
    .map((directive) => directive.trim().split(/\s+/))
    .flatMap(([name, ...sources]): Directive[] => (name ? [[name.toLowerCase(), ...sources]] : []));
}

const written = (policies: Directive[][]) =>
  policies.map((policy) => policy.map((directive) => directive.join(" ")).join("; ")).join(", ");

function governing(policy: Directive[], names: string[]): Directive | undefined {
  return names.flatMap((wanted) => policy.filter(([name]) => name === wanted))[0];
}

function allow(policy: Directive[], names: string[], own: string, wanted: string[]): void {
  const directive = governing(policy, names);
  if (!directive) return;
  const [name, ...sources] = directive;
  const missing = wanted.filter((source) => !sources.includes(source));
  if (missing.length === 0) return;
  const allowed = [...sources.filter((source) => source.toLowerCase() !== "'none'"), ...missing];
  // Widening `default-src` would also admit frames, styles and the rest.
  if (name === "default-src") policy.push([own, ...allowed]);
  else directive.splice(1, sources.length, ...allowed);
}
