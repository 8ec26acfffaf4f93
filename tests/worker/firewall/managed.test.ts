// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the look-ups under test
import { describe, expect, test } from "vitest";
import { MANAGED_RULES } from "../../../worker/firewall/managed-rules.ts";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";

const get = (path, headers) => [path, { headers }];
const post = (type, body) => ["/", { method: "POST", headers: { "content-type": type }, body }];
const form = (body) => post("application/x-www-form-urlencoded", body);
const json = (body) => post("application/json", body);

const CASES = {
  "managed-env-file": {
    fires: [get("/.env"), get("/app/%2eENV.production"), get("/app%2f.env")],
    misses: [get("/docs/.envoy"), get("/repo/.env.example"), get("/config.env"), get("/?file=.env")],
  },
  "managed-version-control": {
    fires: [get("/.git/config"), get("/site/.svn/entries"), get("/.git")],
    misses: [get("/project.git/info/refs"), get("/repo/.github/ci.yml"), get("/repo/.gitignore")],
  },
  "managed-credential-file": {
    fires: [get("/.aws/credentials"), get("/home/.ssh/id_rsa"), get("/.htpasswd"), get("/.vscode/sftp.json")],
    misses: [get("/docs/aws/credentials"), get("/guides/htpasswd"), get("/.well-known/security.txt")],
  },
  "managed-source-backup": {
    fires: [get("/wp-config.php.bak"), get("/index.php~")],
    misses: [get("/backup.php"), get("/photo.old")],
  },
  "managed-database-dump": {
    fires: [get("/backup.sql"), get("/db.sql.gz"), get("/wwwroot.rar")],
    misses: [get("/samples/db.sql"), get("/learn.sql"), get("/exports/backup.zip")],
  },
  "managed-config-file": {
    fires: [get("/wp-config.php"), get("/Web.config"), get("/config/database.yml"), get("/WEB-INF/lib/")],
    misses: [get("/op/app/src/branch/main/config/database.yml"), get("/dav/photos/.DS_Store")],
  },
  "managed-control-in-path": {
    fires: [get("/a.php%00.png"), get("/a%0d%0aSet-Cookie:x")],
    misses: [get("/100%25"), get("/?text=a%0D%0Ab")],
  },
  "managed-jndi-lookup": {
    fires: [
      get("/?x=%24%7Bjndi%3Aldap%3A%2F%2Fa.example%2Fb%7D"),
      get("/?x=%2524%257Bjndi:ldap://a.example%257D"),
      get("/${jndi:ldap://a.example}"),
      get("/", { cookie: "a=%24%7Bjndi%3Aldap%3A%2F%2Fa.example%7D" }),
      get("/", { "x-api-version": "${JNDI:dns://a.example}" }),
      get("/", { "user-agent": "${${lower:j}ndi:ldap://a.example}" }),
      json('{"name":"${j${::-n}di:rmi://a.example}"}'),
      form("name=%24%7B%24%7Benv%3Ax%3A-j%7Dndi%3Aldap%3A%2F%2Fa.example%7D"),
    ],
    misses: [get("/?q=what+is+jndi:"), json('{"script":"echo ${HOME:-${PWD}} ${a${b}} ${index}"}')],
  },
  "managed-prototype-pollution": {
    fires: [
      get("/?__proto__%5Badmin%5D=1"),
      form("a[constructor][prototype][b]=1"),
      json('{"a":{"__proto__" : {"admin":true}}}'),
      json('{"constructor":{"x":1,"prototype":{}}}'),
      json('{"\\u005F_prot\\u006f__":{"a":1}}'),
      post(
        "multipart/form-data; boundary=b",
        '--b\r\nContent-Disposition: form-data; name="__proto__[a]"\r\n\r\n1\r\n--b--',
      ),
    ],
    misses: [
      get("/?q=__proto__"),
      json('{"text":"what does {\\"__proto__\\": 1} do? a.__proto__ = b"}'),
      json('{"constructor":"Ferrari"}'),
    ],
  },
  "managed-class-loader": {
    fires: [form("class.module.classLoader.resources.context=x")],
    misses: [get("/?q=class.module.classLoader.resources"), form("class.name=7b")],
  },
  "managed-shellshock": {
    fires: [get("/", { "x-any": "() { :; }; true" })],
    misses: [get("/", { "x-any": "function () { return 1 }" })],
  },
  "managed-php-cgi-option": {
    fires: [get("/?-d+allow_url_include%3Don"), get("/?%ADd+auto_prepend_file%3Dx")],
    misses: [get("/?q=php+-d+allow_url_include")],
  },
  "managed-xml-external-entity": {
    fires: [
      post("application/xml", '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY x SYSTEM "notes.txt">]><a>&x;</a>'),
    ],
    misses: [
      post("application/xml", '<!DOCTYPE a SYSTEM "a.dtd" [<!ENTITY copy "(c)">]><a/>'),
      json('{"text":"avoid <!ENTITY x SYSTEM y>"}'),
    ],
  },
  "managed-expression-in-header": {
    fires: [
      post("%{(#a='multipart/form-data').(#b=1)}", "a"),
      get("/", { "x-any": "T(java.lang.Runtime).getRuntime()" }),
    ],
    misses: [get("/", { referer: "https://a.example/?t=%{name}#top", cookie: "tpl=${user}" })],
  },
  "managed-code-in-user-agent": {
    fires: [get("/", { "user-agent": "<?php echo 1; ?>" }), get("/", { "user-agent": '}a|O:3:"Foo":0:{}' })],
    misses: [get("/", { "user-agent": "GuzzleHttp/7 PHP/8.3 <ops@a.example>" })],
  },
  "managed-exploit-header": {
    fires: [
      get("/", { "X-Middleware-Subrequest": "src/middleware:src/middleware" }),
      get("/", { "Spring.Cloud.Function.Routing-Expression": "1" }),
      get("/", { accept: "../../config/secrets.yml{{" }),
    ],
    misses: [get("/", { "x-middleware-prefetch": "1", accept: "*/*", referer: "https://a.example/../a" })],
  },
  "managed-php-framework-exploit": {
    fires: [
      get("/vendor/phpunit/phpunit/src/Util/PHP/eval-stdin.php"),
      get("/?s=/index/%5Cthink%5Capp/invokefunction&function=a"),
      get("/?s=index/\\think\\Request/input&filter=a"),
      get("/?lang=../lib/php/pearcmd&+config-create+/a"),
      form("mail%5B%23post_render%5D%5B%5D=a"),
      form("_method=__construct&filter[]=a"),
    ],
    misses: [
      get("/docs/phpunit/install"),
      get("/?q=think+app+invokefunction"),
      form("post_render=1&_method=put"),
    ],
  },
  "managed-java-type": {
    fires: [
      json('{"a":{"@type":"java.net.URL","val":"http://a.example"}}'),
      json('{"@type" : "Lcom.sun.a.B;"}'),
      post(
        "application/xml",
        "<sorted-set><dynamic-proxy><interface>a</interface></dynamic-proxy></sorted-set>",
      ),
    ],
    misses: [
      json('{"@type":"Product","a":{"@type":"java.util.HashMap"}}'),
      json('{"@type":"type.googleapis.com/a.B","type":"java.net.SocketException"}'),
      json(JSON.stringify({ text: 'why is {"@type":"java.net.URL"} refused?' })),
    ],
  },
  "managed-exploit-path": {
    fires: [get("/boaform/admin/formLogin"), get("/wls-wsat/CoordinatorPortType"), get("/actuator/heapdump")],
    misses: [get("/actuator/health"), get("/blog/wls-wsat/"), get("/invoker/jobs")],
  },
  "managed-web-shell": {
    fires: [get("/uploads/c99.php"), get("/ALFA_DATA/alfacgiapi/perl.alfa")],
    misses: [get("/docs/c99.html"), get("/abc99.php"), get("/shell.php")],
  },
  "managed-scanner": {
    fires: [
      get("/", { "user-agent": "sqlmap/1.8#stable" }),
      get("/", { "user-agent": "Mozilla/5.0 (compatible; Nmap Scripting Engine)" }),
      get("/", { "Acunetix-Product": "WVS" }),
    ],
    misses: [
      get("/", { "user-agent": "curl/8.5.0" }),
      get("/", { "user-agent": "Mozilla/5.0 (compatible; Googlebot/2.1)" }),
      get("/?q=sqlmap"),
    ],
  },
};

const statuses = (waf, requests) => {
  const edge = edgeWith({ waf: { action: "off", ...waf } });
  return Promise.all(requests.map((request) => edge.status(...request)));
};

describe.each(MANAGED_RULES.map(({ id }) => id))("%s", (id) => {
  const { fires, misses } = CASES[id];

  test("fires", async () => {
    const logs = captureLogs();
    expect(await statuses({}, fires)).toEqual(fires.map(() => 403));
    expect(logs().map((line) => line.rule)).toEqual(fires.map(() => id));
  });

  test("lets near misses through", async () =>
    expect(await statuses({}, misses)).toEqual(misses.map(() => 200)));

  test("can be switched off alone", async () => {
    const probes = Object.values(CASES).map((cases) => cases.fires[0]);
    expect(await statuses({ disabled_rules: [id] }, probes)).toEqual(
      Object.keys(CASES).map((other) => (other === id ? 200 : 403)),
    );
  });
});

test("all can be switched off", async () =>
  expect(await statuses({ managed: false }, [get("/.env")])).toEqual([200]));
