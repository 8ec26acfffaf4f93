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
];

export const BODY_SIZES = [PREFIX_BYTES / 8, PREFIX_BYTES];
