import { describe, expect, it } from "vitest";
import { readAccessLine } from "../../../../cli/replay/access-log.ts";
import { formatFrom } from "../../../../cli/replay/formats.ts";
import { readEntries } from "../../../../cli/replay/read.ts";
import { accessLine, logpushRecord } from "../logs.ts";
import { merlonIn } from "../support.ts";

const SITE = "https://site.example";
const AGENT = "Mozilla/5.0 (X11; Linux) Firefox/130.0";
const STAMP = "02/Mar/2026:10:00:01 +0000";
const ISO = "2026-03-02T10:00:01Z";
const REQUEST = '"GET /a?b=1 HTTP/1.1" 200 512';
const COMBINED = `192.0.2.7 - - [${STAMP}] ${REQUEST} "-" "${AGENT}"`;

async function read(text, format = "auto") {
  const entries = await Array.fromAsync(
    readEntries(
      (async function* () {
        yield Buffer.from(text);
      })(),
      SITE,
      formatFrom(format),
    ),
  );
  return entries.map(({ read }) =>
    "cause" in read
      ? read
      : {
          url: read.url,
          client: read.cf.clientIp,
          agent: read.headers.get("user-agent"),
          time: read.time,
          status: read.response.status,
        },
  );
}
const visit = (host) => ({
  url: `https://${host}/a?b=1`,
  client: "192.0.2.7",
  agent: AGENT,
  time: Date.parse(ISO),
  status: 200,
});
const json = JSON.stringify;
const CADDY = {
  request: {
    remote_ip: "10.0.0.1",
    client_ip: "192.0.2.7",
    proto: "HTTP/2.0",
    method: "GET",
    host: "shop.example",
    uri: "/a?b=1",
    headers: { "User-Agent": [AGENT] },
  },
  status: 200,
};
const NGINX = { ip: "192.0.2.7", method: "GET", uri: "/a?b=1", ua: AGENT, status: 200, time: ISO };
const ENCODED = AGENT.replaceAll(" ", "%20");
const NPM = `200 - GET https shop.example "/a?b=1" [Client 192.0.2.7] [Length 5] [Gzip -]`;

describe("one visit", () => {
  it.each([
    ["Caddy", json({ ts: 1772445601, logger: "http.log.access", ...CADDY })],
    ["Caddy's console", `2026/03/02 10:00:01.000\tINFO\thttp.log.access\thandled request\t${json(CADDY)}`],
    [
      "Traefik",
      json({
        ClientAddr: "192.0.2.7:5",
        ClientHost: "192.0.2.7",
        RequestMethod: "GET",
        RequestPath: "/a?b=1",
        RequestHost: "shop.example",
        DownstreamStatus: 200,
        OriginStatus: 502,
        StartUTC: ISO,
        "request_User-Agent": AGENT,
      }),
    ],
    [
      "nginx JSON",
      json({
        time_local: STAMP,
        upstream_addr: "10.0.0.1:80",
        remote_addr: "192.0.2.7",
        request: "GET /a?b=1 HTTP/1.1",
        status: "200",
        host: "shop.example",
        http_user_agent: AGENT,
      }),
    ],
    [
      "nginx JSON with other keys",
      json({
        "@timestamp": ISO,
        client_ip: "192.0.2.7",
        method: "GET",
        path: "/a",
        query: "b=1",
        status: 200,
        vhost: "shop.example",
        userAgent: AGENT,
      }),
    ],
    [
      "ALB",
      `h2 ${ISO} app/x/1 192.0.2.7:447 10.0.0.1:80 0.001 0.048 0.000 200 502 34 512 "GET https://shop.example:443/a?b=1 HTTP/2.0" "${AGENT}" - - - "Root=1"`,
    ],
    [
      "CloudFront",
      `2026-03-02\t10:00:01\tAMS1-P1\t512\t192.0.2.7\tGET\td1.cloudfront.net\t/a\t200\t-\t${ENCODED}\tb=1\t-\tMiss\tx\tshop.example\thttps`,
    ],
    [
      "CloudFront with chosen fields",
      `#Version: 1.0\n#Fields: x-host-header cs-uri-query cs-uri-stem cs-method c-ip time date sc-status cs(User-Agent)\nshop.example\tb=1\t/a\tGET\t192.0.2.7\t10:00:01\t2026-03-02\t200\t${ENCODED}`,
    ],
    ["Nginx Proxy Manager", `[${STAMP}] - 502, 200 ${NPM} [Sent-to app] "${AGENT}" "-"`],
    ["its redirect hosts", `[${STAMP}] ${NPM} "${AGENT}" "-"`],
    ["the host after the client", COMBINED.replace("- -", "shop.example -")],
    ["the host after the time", COMBINED.replace("] ", "] shop.example ")],
  ])("is read from %s, also behind Compose's prefix", async (_, text) => {
    expect(await read(text)).toEqual([visit("shop.example")]);
    expect(await read(text.replace(/^/gm, "proxy-1  | "))).toEqual([visit("shop.example")]);
  });

  it.each([
    ["Compose with colours and times", `\x1b[36mweb_1  |\x1b[0m 2026-03-02T10:00:01.123456789Z ${COMBINED}`],
    ["Docker's log file", json({ log: `${COMBINED}\n`, stream: "stdout" })],
    ["Compose's prefix before the image's own", `proxy-1  | nginx.1     | ${COMBINED}`],
    ["kubectl's prefix", `[pod/web-1/nginx] ${COMBINED}`],
    ["containerd, which trims zeros", `2026-03-02T10:00:01.12Z stdout F ${COMBINED}`],
    ["nginx's catch-all server", `_ ${COMBINED}`],
    ["JSON with a dotted date", json({ ...NGINX, time: "02.03.2026 10:00:01" })],
    ["JSON with the server under `host`", json({ ...NGINX, host: "10.0.0.2", domain: "site.example" })],
    ["syslog", `Mar  2 10:00:01 web nginx[7]: ${COMBINED}`],
    ["timings with no space", `${COMBINED}rt=0.004 uct="0.000"`],
    ["a process id", `${COMBINED.replace("] ", "] 24891 ")} 1509`],
    ["a duration before the headers", COMBINED.replace("512", "512 0.004")],
    ["Beanstalk with no proxy", COMBINED.replace("- -", "(-) - -")],
    [
      "IIS",
      `#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) sc-status\n2026-03-02 10:00:01 10.0.0.1 GET /a b=1 192.0.2.7 ${AGENT.replaceAll(" ", "+")} 200`,
    ],
  ])("is read from %s", async (_, text) => expect(await read(text)).toEqual([visit("site.example")]));

  it.each([
    [
      "$time_iso8601|$status|$scheme://$host$uri$is_args$args|$request_method|$remote_addr|$http_user_agent",
      `${ISO}|200|https://shop.example/a?b=1|GET|192.0.2.7|${AGENT}`,
    ],
    [
      `log_format main escape=json '$upstream_addr $remote_addr $host [$time_local] '\n  '"$request" $status $bytes_sent "$http_user_agent"';`,
      `10.0.0.1:80, 10.0.0.2:80 192.0.2.7 shop.example [${STAMP}] ${REQUEST} "${AGENT}"`,
    ],
    [
      '{"who":"$remote_addr","at":"$msec","h":"$host","r":"$request","s":$status,"u":"$http_user_agent"}',
      json({
        who: "192.0.2.7",
        at: "1772445601.000",
        h: "shop.example",
        r: "GET /a?b=1 HTTP/1.1",
        s: 200,
        u: AGENT,
      }),
    ],
    [
      String.raw`LogFormat "%A %a %V %t \"%r\" %>s %b \"%{User-agent}i\"" mine`,
      `10.0.0.1 192.0.2.7 shop.example [${STAMP}] ${REQUEST} "${AGENT}"`,
    ],
    [
      String.raw`%{%F %T}t\t%h\t%{Host}i\t%m\t%U%q\t%s\t%{User-Agent}i`,
      `2026-03-02 10:00:01\t192.0.2.7\tshop.example\tGET\t/a?b=1\t200\t${AGENT}`,
    ],
    ...[
      ["%d/%m/%Y %T", "02/03/2026 10:00:01"],
      ["%m-%d-%Y:%H:%M:%S", "03-02-2026:10:00:01"],
    ].map(([clock, time]) => [
      `%{${clock}}t %h %V "%r" %s %b "%{User-Agent}i"`,
      `${time} 192.0.2.7 shop.example ${REQUEST} "${AGENT}"`,
    ]),
  ])("is read by --format %s", async (format, text) => {
    expect(await read(text, format)).toEqual([visit("shop.example")]);
    expect(await read(`web-1 | ${text}\n${COMBINED}`, format)).toEqual([
      visit("shop.example"),
      { cause: expect.stringContaining("--format") },
    ]);
  });
});

it.each([
  ["two addresses", `10.0.0.5 ${COMBINED}`, "client's address"],
  ["a file's name before the client", `access.log:${COMBINED}`, "client's address"],
  ["the User-Agent before the Referer", COMBINED.replace(`"-" "${AGENT}"`, `"${AGENT}" "-"`), "User-Agent"],
  ["the host before the Referer", COMBINED.replace('"-"', '"shop.example" "-"'), "User-Agent"],
  [
    "an unknown key for the client",
    json({ peer: "192.0.2.7", request: "GET / HTTP/1.1" }),
    "client's address",
  ],
  [
    "the host before a tool's Referer",
    COMBINED.replace(`"-" "${AGENT}"`, '"a.example" "-" "curl/8"'),
    "User-Agent",
  ],
  ["an unknown key for the method", json({ ...NGINX, method: undefined, m: "POST" }), "the method"],
  ["a date with slashes", json({ ...NGINX, time: "02/03/2026 10:00:01" }), "time"],
  ["a duration under `time`", json({ ip: "192.0.2.7", request: "GET / HTTP/1.1", time: "0.004" }), "time"],
  ["UTF-16 with no mark", Buffer.from(COMBINED, "utf16le"), "Save the file as UTF-8"],
])("one field is not taken for another: %s", async (_, text, cause) =>
  expect(await read(text)).toEqual([{ cause: expect.stringContaining(cause) }]),
);

it("reads JSON that nginx wrote with its default escapes", async () => {
  const [{ url }] = await read(json(NGINX).replace("b=1", String.raw`b=\x22\xC3\xA9\\x22`));
  expect(url).toBe(String.raw`${SITE}/a?b="é\x22`);
});

it.each([
  ["172.18.0.3:80", null],
  ["198.51.100.9:4711", "198.51.100.9:4711"],
])("a last field of %s gives X-Forwarded-For %s", (field, header) =>
  expect(readAccessLine(`${COMBINED} "${field}"`, SITE).headers.get("x-forwarded-for")).toBe(header),
);

it.each([
  ["cady", /Did you mean "caddy"/],
  ["$remote_addr $status", /records no request/],
])("--format %s is refused", (format, cause) => expect(() => formatFrom(format)).toThrow(cause));

describe("merlon replay", () => {
  const rules = [{ id: "office", action: "block", expression: "not ip.src in {192.0.2.0/24}" }];
  const replay = async (log, config = {}) =>
    JSON.parse(
      (await merlonIn({ "merlon.toml": { rules, ...config }, log }, ["replay", "log", "--json"])).stdout,
    );

  it("finds the client behind Elastic Beanstalk's balancer, or says what it needs to", async () => {
    const log = COMBINED.replace("192.0.2.7", "10.0.0.5 (192.0.2.7, 10.0.0.9)");
    expect(await replay(log, { trusted_proxies: ["10.0.0.0/8"] })).toMatchObject({
      outcomes: { allow: 1 },
      notes: [],
    });
    expect((await replay(log)).notes).toEqual([expect.stringMatching(/10\.0\.0\.5.*trusted_proxies/)]);
  });

  it("leaves out subrequests, and names a file that is not UTF-8", async () => {
    const records = [
      { ClientRequestSource: "eyeball", ParentRayID: "00" },
      { ClientRequestSource: "edgeWorkerCacheAPI" },
      { WorkerSubrequest: true },
      { ParentRayID: "8c1" },
    ].map((fields) => json({ ...logpushRecord({}), ...fields }));
    const log = Buffer.from([...records, accessLine({ agent: "Zoë" })].join("\n"), "latin1");
    expect(await replay(log)).toMatchObject({
      requests: 2,
      notVisits: 3,
      unreadable: { count: 0 },
      notes: [expect.stringContaining("log:5 is not valid UTF-8")],
    });
  });
});
