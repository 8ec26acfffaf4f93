// The same requests, written in each log format.

const START = Date.UTC(2026, 2, 1, 12);

function filled({
  url = "/",
  method = "GET",
  ip = "203.0.113.9",
  agent = "Mozilla/5.0",
  second = 0,
  status = 200,
}) {
  return { url, method, ip, agent, status, date: new Date(START + second * 1000) };
}

export function accessLine(request) {
  const { url, method, ip, agent, status, date } = filled(request);
  const [, day, month, year, clock] = date.toUTCString().split(" ");
  return `${ip} - - [${day}/${month}/${year}:${clock} +0000] "${method} ${url} HTTP/1.1" ${status} 512 "-" "${agent}"`;
}

export function logpushRecord(request) {
  const { url, method, ip, agent, status, date } = filled(request);
  return {
    ClientIP: ip,
    ClientRequestHost: "example.com",
    ClientRequestMethod: method,
    ClientRequestURI: url,
    ClientRequestUserAgent: agent,
    EdgeResponseStatus: status,
    EdgeStartTimestamp: date.toISOString(),
  };
}

export function harEntry(request) {
  const { url, method, agent, status, date } = filled(request);
  const headers = [
    { name: ":authority", value: "example.com" },
    { name: "user-agent", value: agent },
  ];
  return {
    startedDateTime: date.toISOString(),
    request: { method, url: `https://example.com${url}`, httpVersion: "h2", headers },
    response: { status, headers: [] },
  };
}

const lines = (items) => `${items.join("\n")}\n`;

export const FORMATS = {
  "an access log": (requests) => lines(requests.map(accessLine)),
  Logpush: (requests) => lines(requests.map((request) => JSON.stringify(logpushRecord(request)))),
  "Logpush as an array": (requests) => JSON.stringify(requests.map(logpushRecord), null, 2),
  "Logpush through jq": (requests) =>
    lines(requests.map((request) => JSON.stringify(logpushRecord(request), null, 2))),
  HAR: (requests) => JSON.stringify({ log: { version: "1.2", entries: requests.map(harEntry) } }, null, 2),
};
