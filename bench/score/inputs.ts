const PREFIX_BYTES = 128 * 1024;

const WORDS = (
  "the of and to in a is that for it with was on be at by this had not are but from or have an they which " +
  "order delivery basket account garden winter jacket review price colour size return address payment " +
  "Monday London Berlin number question answer message update select search product category thanks"
).split(" ");
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/** Whole numbers below a bound, the same on every run. */
export function seeded(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

type Random = ReturnType<typeof seeded>;

/** An ordinary value: prose, a URL, JSON or a token, with an attack in one of every sixteen. */
export function value(bytes: number, random: Random): string {
  const word = () => WORDS[random(WORDS.length)];
  const kinds = [
    () => `${word()}${random(8) === 0 ? "," : ""} `,
    () => `${word()} ${word()}${random(6) === 0 ? `. ${random(500)}` : ""} `,
    () => [`/${word()}`, `-${word()}`, `&${word()}=${random(9999)}`, `%20${word()}`][random(4)],
    () => `"${word()}":${random(2) === 0 ? random(99999) : `"${word()} ${word()}"`},`,
    () => ALPHABET[random(ALPHABET.length)],
  ];
  const piece = kinds[random(kinds.length)];
  let text = random(16) === 0 ? `${random(99)}' union/**/select null-- ` : "";
  while (text.length < bytes) text += piece();
  return text.slice(0, bytes);
}

/** Ranks drawn with a chance of 1/rank. */
export function zipf(ranks: number, draws: number, random: Random): Uint32Array {
  let total = 0;
  const totals = Float64Array.from({ length: ranks }, (_, rank) => {
    total += 1 / (rank + 1);
    return total;
  });
  return Uint32Array.from({ length: draws }, () => {
    const target = (random(2 ** 32) / 2 ** 32) * total;
    let [low, high] = [0, ranks - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (totals[middle] < target) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}

function fill(bytes: number, piece: (index: number) => string): string {
  let text = "";
  for (let index = 0; text.length < bytes; index++) text += piece(index);
  return text.slice(0, bytes);
}

const FORM = "application/x-www-form-urlencoded";
const JSON_TYPE = "application/json";
const noise = seeded(7);
const junk = (bytes: number) => fill(bytes, () => "(<'\";|/.$a1"[noise(11)]);
const CODE = "select |or |' |(|alert |;x |<b |on=|../|{{|$ne |\n|system |/**/|%27|cat |1 |etc ".split("|");

const pick = (choices: string | string[]) => choices[noise(choices.length)];
const mix = (count: number, pieces: string[]) => Array.from({ length: count }, () => pick(pieces)).join("");
const letters = (count: number) => fill(count, () => ALPHABET[26 + noise(26)]);
const MARKS = ["{", "http://", "etc", "$gt", "style=", "*/", "\\", "\n", "%41", "]", "../"];
const SQL = ["select ", "://", "union ", " or ", ";", "`", ")", "${"];

function sentence(): string {
  const words = Array.from({ length: 4 + noise(14) }, () => `${pick(WORDS)}${noise(9) === 0 ? "," : ""}`);
  return `${words.join(" ")}${pick([". ", ". ", "? ", "'s. ", ` (${noise(99)}). `, ".\n\n"])}`;
}

function sourceCode(): string {
  const [name, other] = [`${pick(WORDS)}Of`, letters(6)];
  return pick([
    `export function ${name}(${other}: string): number {\n`,
    `  const ${other} = await ${name}(request.headers, "${pick(WORDS)}");\n`,
    `  if (${other}.length > ${noise(99)} && !${name}) return undefined;\n`,
    `  // ${sentence().trim()}\n`,
    `  for (const item of ${other}) total += item.${name} ?? 0;\n}\n\n`,
  ]);
}

/** Bodies meant to cost the most, each as a name, a Content-Type and its text at a given size. */
export const HARD_BODIES: [name: string, type: string, text: (bytes: number) => string][] = [
  ["prose", "text/plain", (bytes) => fill(bytes, () => `${WORDS[noise(WORDS.length)]} `)],
  ["10,000 tiny parameters", FORM, (bytes) => fill(bytes, (index) => `k${10000 + index}=${10000 + index}&`)],
  ["three-byte parameters", FORM, (bytes) => fill(bytes, () => `${ALPHABET[noise(52)]}.-&`)],
  ["JSON nested all the way", JSON_TYPE, (bytes) => fill(bytes, () => '{"key":')],
  [
    "JSON with an attack at every depth",
    JSON_TYPE,
    (bytes) => fill(bytes, (index) => `{"'or ${index}=1--":`),
  ],
  ["XML nested all the way", "text/xml", (bytes) => fill(bytes, () => "<a>b c")],
  [
    "tiny multipart parts",
    "multipart/form-data; boundary=b",
    (bytes) => fill(bytes, () => "--b\na:b\n\nc\n"),
  ],
  ["five layers of percent-encoding", FORM, (bytes) => fill(bytes, () => "%252525253c")],
  [
    "random punctuation with comments",
    "text/plain",
    (bytes) => fill(bytes, (index) => (index ? "(<'\";|&%\\"[noise(9)] : "/**/")),
  ],
  [
    "the same with an attack, as a form that is also broken JSON",
    FORM,
    (bytes) =>
      fill(bytes, (index) => (index ? "(<';|%\\"[noise(7)] : '["/**/%2527<script>alert(1)</script>')).replace(
        /...$/,
        '"=x',
      ),
  ],
  ["short suspects that are never confirmed", FORM, (bytes) => fill(bytes, () => `${junk(12)}&`)],
  [
    "words of SQL, script and shell in no order",
    "text/plain",
    (bytes) => fill(bytes, () => CODE[noise(CODE.length)]),
  ],
  [
    "harmless punctuation, as a form that is also JSON",
    FORM,
    (bytes) => `["a=${fill(bytes - 6, () => ",:a0"[noise(4)])}"]`,
  ],
  ["Base64 inside Base64", "text/plain", (bytes) => btoa(btoa(btoa(btoa(junk(bytes * 0.31)))))],
  [
    "JSON strings that hold JSON and URLs",
    JSON_TYPE,
    (bytes) => `[${fill(bytes, () => `"[\\"/?a=${ALPHABET[noise(52)]}(;\\"]",`)}`,
  ],
  ["the same, no two alike", JSON_TYPE, (bytes) => `[${fill(bytes, () => `"[\\"/?a=${letters(3)}(;\\"]",`)}`],
  [
    "XML nested all the way, no two texts alike",
    "text/xml",
    (bytes) => fill(bytes, () => `<a>${letters(2)} ${letters(1)}`),
  ],
  ["prose with punctuation", "text/plain", (bytes) => fill(bytes, sentence)],
  ["source code", "text/plain", (bytes) => fill(bytes, sourceCode)],
  ["12,000 file names", JSON_TYPE, (bytes) => `[${fill(bytes, () => `"a/${letters(3)}.ts",`)}`],
  ["tiny values that start every tokeniser", FORM, (bytes) => fill(bytes, () => `(<{.\n${letters(3)}&`)],
  ["pairs with odd names", FORM, (bytes) => fill(bytes, () => `${junk(2)}=${junk(3)}&`)],
  ["query operators", FORM, (bytes) => fill(bytes, () => `$gt=${letters(2)}&`)],
  ["short values in Base64", FORM, (bytes) => fill(bytes, () => `${btoa(junk(6))}&`)],
  ["entities that do not exist", "text/plain", (bytes) => fill(bytes, () => `&${letters(2)};`)],
  ["empty template expressions", "text/plain", (bytes) => fill(bytes, () => "{{}")],
  ["SQL's words in XML comments", "text/xml", (bytes) => fill(bytes, () => `<!--${mix(20, SQL)}-->`)],
  [
    "escaped suspects, as a form that is also JSON",
    FORM,
    (bytes) => `["a=",${fill(bytes, () => `${JSON.stringify(`${mix(6, MARKS)}&`)},`)}`,
  ],
  [
    "the headers of one part, under two boundaries",
    "multipart/form-data; boundary=b; boundary=c",
    (bytes) => `--b\n--c\n${fill(bytes, () => `${mix(3, ["\\", "$ne", " ", '"', letters(1)])}\n`)}`,
  ],
  [
    "escapes and URLs in Base64",
    FORM,
    (bytes) =>
      fill(
        bytes,
        () => `${btoa(mix(10, ["[", "://", "%", "on", "%25", "\\x41", "eval"])).replaceAll("=", "")}&`,
      ),
  ],
  [
    "the names of system folders",
    "text/plain",
    (bytes) => fill(bytes, () => `=${pick(["var", "etc"])}/${letters(2)}`),
  ],
  [
    "empty parameters of one part",
    "multipart/form-data; boundary=b",
    (bytes) => `--b\ncontent-disposition:${fill(bytes, () => ";")}`,
  ],
];

/** So many short and long values that the scorer's caches keep nothing from before them. */
export const EVICTING_BODY: [type: string, text: string] = [
  FORM,
  fill(PREFIX_BYTES, (index) => `v=${String(index).padStart(index % 8 === 0 ? 20 : 5, "0")}&`),
];

export const BODY_SIZES = [PREFIX_BYTES / 8, PREFIX_BYTES];

const FEW_HEADERS = {
  "user-agent":
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
  referer: "https://shop.example/search?q=winter+jacket",
  cookie: "_ga=GA1.2.1496512345.1760000000; session=Zk3v9QpXw2LmT7aYc4RbN8sDe1HuJ6oF; theme=dark",
};

export const PAGE_HEADERS = {
  "User-Agent and Referer": FEW_HEADERS,
  "All 15 that Chrome sends": {
    ...FEW_HEADERS,
    accept: "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "accept-encoding": "gzip, deflate, br, zstd",
    "accept-language": "en-GB,en;q=0.9",
    host: "shop.example",
    priority: "u=0, i",
    "sec-ch-ua": '"Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140"',
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Windows"',
    "sec-fetch-dest": "document",
    "sec-fetch-mode": "navigate",
    "sec-fetch-site": "same-origin",
    "sec-fetch-user": "?1",
    "upgrade-insecure-requests": "1",
  },
};
