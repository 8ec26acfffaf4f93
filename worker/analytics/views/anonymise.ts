// Takes out of paths, URLs and messages whatever could name one visitor, which also lets alike ones group.

const ID = ":id";
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi;
const EMAIL = /[\w.+-](?:@|%40)[\w-]+\.\w/;
/** Numbers of five digits or more, as in `order-123456`. Shorter ones are mostly years and versions. */
const LONG_NUMBER = /\d{5,}/g;
const RUN = /[a-z0-9]{8,}/gi;
/** What comes before a secret in a message: `Bearer `, `password=` or `"token":`. */
const BEFORE_SECRET =
  /\bbearer |(?:passw(?:or)?d|pwd|secret|token|api[_-]?key|sess(?:ion)?_?id)(?:=|["']: ?)/;
const SECRET = new RegExp(`(${BEFORE_SECRET.source})(?:"[^"]*"?|'[^']*'?|[^\\s&"')]+)`, "gi");
/** What a credential follows in a path: a session parameter, the start of a JWT, or a segment such as `/reset-password/`. */
const BEFORE_CREDENTIAL =
  /;\w{0,8}(?:sess|sid|token)\w{0,8}=|\/eyJ(?=[\w-]{8})|(\/(?:[a-z]{1,12}[_-])?(?:reset|token|verif|confirm|invit|activat|unsubscribe|magic|session|webhook)[a-z_-]{0,12}\/)/i;
const MIN_CREDENTIAL_LENGTH = 16;
const TOKEN = /^[\w-]{11,}$/;

/** Words and slugs have few places where letters, capitals and digits alternate. Random text has many. */
function looksRandom(text: string): boolean {
  const changes = text.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g)?.length ?? 0;
  return /\d/.test(text)
    ? changes >= 3 && changes >= text.length / 7
    : changes >= 5 && changes >= text.length / 4.5;
}

const isHex = (text: string) => /^[0-9a-f]+$/i.test(text) && /\d/.test(text);

function withoutIds(text: string): string {
  return text
    .replace(UUID, ID)
    .replace(RUN, (run) => (isHex(run) || looksRandom(run) ? ID : run))
    .replace(LONG_NUMBER, ID);
}

function templateSegment(segment: string): string {
  // `;jsessionid=...` is a query by another name.
  const [name = ""] = segment.split(";");
  const isToken = TOKEN.test(name) && /[A-Z]/.test(name) && looksRandom(name);
  return /^\d+$/.test(name) || EMAIL.test(name) || isToken ? ID : withoutIds(name);
}

/** The first of the owner's templates that fits, or else the path with each id replaced by `:id`. */
export function templatePath(path: string, templates: readonly string[] = []): string {
  const segments = path.replace(/[?#].*/s, "").split("/");
  return templates.find((template) => fits(template, segments)) ?? segments.map(templateSegment).join("/");
}

/** A request's path keeps its ids, since rules are made from it. Where it gives a credential, it ends in `…` instead. */
export function withoutCredential(path: string): string {
  const found = path.length > MIN_CREDENTIAL_LENGTH && BEFORE_CREDENTIAL.exec(path);
  if (!found) return path;
  const [before, segment] = found;
  const end = found.index + before.length;
  const rest = path.slice(end);
  const isPlain = segment && (rest.length < MIN_CREDENTIAL_LENGTH || templatePath(rest) === rest);
  return isPlain ? path : `${path.slice(0, end)}…`;
}

/** `:name` stands for one segment, and a last `*` for all the rest. */
function fits(template: string, segments: string[]): boolean {
  const parts = template.split("/");
  const isOpen = parts.at(-1) === "*";
  const length =
    segments.at(-1) === "" && parts.at(-1) !== "" && !isOpen ? segments.length - 1 : segments.length;
  if (isOpen ? length < parts.length : length !== parts.length) return false;
  return parts.every(
    (part, index) =>
      part === "*" || (part.startsWith(":") ? segments[index] !== "" : part === segments[index]),
  );
}

/** A web URL without credentials, query or ids. Of any other kind, such as `data:`, only the scheme. */
export function templateUrl(address: string, templates: readonly string[]): string {
  const url = URL.parse(address);
  if (!url) return "";
  return /^https?:$/.test(url.protocol) ? url.origin + templatePath(url.pathname, templates) : url.protocol;
}

/** An error's message, or an element's selector. */
export function templateText(text: string): string {
  const words = text
    .replace(SECRET, `$1${ID}`)
    .split(" ")
    .map((word) => {
      const bare = word.replace(/\?[^"'`)?=]*=[^"'`)]*/, "").replace(/\/\/[^/@]*@/, "//");
      return EMAIL.test(bare) ? ID : bare;
    });
  return withoutIds(words.join(" "));
}
