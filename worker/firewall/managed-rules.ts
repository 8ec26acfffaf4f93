// The built-in rules: attacks whose text looks ordinary to the score. Each must be one that no visitor sends by accident.

export interface ManagedRule {
  id: string;
  description: string;
  expression: string;
}

const PATH = "lower(http.request.uri.path)";
const QUERY = "http.request.uri.query";
const HEADERS = "http.request.headers.values[*]";
const BODY = "http.request.body.raw";

const regex = (pattern: RegExp) =>
  `r#"${pattern.ignoreCase ? "(?i)" : ""}${pattern.source.replaceAll("\\/", "/")}"#`;
const pathMatches = (pattern: RegExp) => `${PATH} matches ${regex(pattern)}`;

// The compiler indexes the cheap half of an `and`, so these keep an ordinary request from being decoded or parsed.
const HAS_BODY = "http.request.body.size in {1..1000000000000}";
const holdsAny = (field: string, ...texts: string[]) =>
  `(${texts.map((text) => `lower(${field}) contains "${text}"`).join(" or ")})`;

/** `word` is in every match. Letters in a query are decoded before any rule runs. */
function parameterNameMatches(word: string, pattern: RegExp): string {
  const anyOf = (names: string) => `any(url_decode(${names}[*])[*] matches ${regex(pattern)})`;
  const inBody = `${anyOf("http.request.body.form.names")} or ${anyOf("http.request.body.multipart.names[*]")}`;
  return `${holdsAny(QUERY, word)} and ${anyOf("http.request.uri.args.names")} or ${HAS_BODY} and (${inBody})`;
}

/** `${jndi:`, or a look-up whose name is spelt by other look-ups. Nested shell defaults and JS templates are neither. */
const JNDI = regex(
  /\$\{(?:\s*jndi\s*:|[jndi]{0,4}\$\{(?:lower:|upper:|date:'|[^{}]{0,32}:-[jndi:]{1,5}\}))/i,
);

/** A JSON key, any letter of which may be written as an escape. */
const jsonKey = (name: string) =>
  `"${[...name].map((letter) => `(?:${letter}|\\\\u00(?i:${letter.charCodeAt(0).toString(16)}))`).join("")}"\\s*:`;
const POLLUTING_JSON = `[{,]\\s*(?:${jsonKey("__proto__")}|${jsonKey("constructor")}\\s*\\{(?:[^{}]*,)?\\s*${jsonKey("prototype")})`;

/** Tools that look for holes, and say so. Crawlers, monitors and HTTP libraries are not among them. */
const SCANNERS =
  /\b(?:sqlmap|sqlninja|havij|commix|nikto|nuclei|nmap scripting engine|masscan|zgrab|acunetix|nessus|openvas|netsparker|appscan|webinspect|arachni|w3af|skipfish|wapiti|whatweb|wpscan|joomscan|dirbuster|gobuster|feroxbuster|wfuzz|fuzz faster u fool|jaeles|zmeu|morfeus)/i;

/** Fastjson's `@type` and XStream's tags. Collections and an application's own classes are ordinary. */
const JAVA_TYPE =
  /[{,]\s*"@type"\s*:\s*"[L\x5b]*(?:java\.(?:lang\.(?:Class|AutoCloseable|Exception)|net\.)|javax\.|com\.sun\.|org\.apache\.(?:tomcat|commons|ibatis|shiro|xbean)\.)|<(?:dynamic-proxy>|jdk\.nashorn\.internal\.|com\.sun\.(?:rowset|org\.apache)\.)/;

const EXPLOIT_PATHS =
  /^\/(?:boaform\/admin\/form|gponform\/diag_form|hnap1\/?$|picsdesc\.xml|ctrlt\/deviceupgrade_1|wls-wsat\/|_async\/asyncresponseservice|invoker\/(?:jmxinvokerservlet|ejbinvokerservlet|readonly)|mgmt\/tm\/util\/bash|_ignition\/execute-solution|actuator\/(?:heapdump|jolokia\/exec)|(?:servlet\/~ic\/|weaver\/)bsh\.servlet)/;

const hasHeader = (...names: string[]) =>
  `any(http.request.headers.names[*] in {${names.map((name) => `"${name}"`).join(" ")}})`;

/** The first half spares an ordinary request the grouping of its headers by name. */
const headerHolds = (name: string, text: string) =>
  `any(${HEADERS} contains "${text}") and any(http.request.headers["${name}"][*] contains "${text}")`;

export const MANAGED_RULES: readonly ManagedRule[] = [
  {
    id: "managed-env-file",
    description: "A probe for a .env file",
    expression: `${pathMatches(/\/\.env(?:$|[./~_-])/)} and not ${pathMatches(/\/\.env\.(?:example|sample|dist)$/)}`,
  },
  {
    id: "managed-version-control",
    description: "A probe for version-control files",
    expression: pathMatches(/\/\.(?:git|svn|hg|bzr)(?:\/|$)/),
  },
  {
    id: "managed-credential-file",
    description: "A probe for keys or passwords",
    expression: pathMatches(
      /\/\.(?:aws\/|ssh\/|kube\/config|docker\/config\.json|vscode\/sftp\.json|(?:htpasswd|netrc|npmrc|pgpass|git-credentials|s3cfg|ftpconfig|(?:bash|zsh|mysql|psql)_history)$)/,
    ),
  },
  {
    id: "managed-source-backup",
    description: "A probe for an editor's copy of server code",
    expression: pathMatches(/\.(?:php|aspx?|jsp)(?:~|[._](?:bak|backup|old|orig|save|sw[op]))$/),
  },
  {
    id: "managed-database-dump",
    description: "A probe for a dump of the database or the site, in its root",
    expression: pathMatches(
      /^\/(?:(?:backup|dump|db|db_backup|database|mysql|mysqldump|localhost)\.sql(?:\.gz|\.zip|\.bak)?|(?:backup|www|wwwroot|htdocs|public_html)\.(?:zip|rar|7z|tgz|tar|tar\.gz))$/,
    ),
  },
  {
    id: "managed-config-file",
    description: "A probe for an application's settings in the site's root",
    expression: pathMatches(
      /^\/(?:wp-config\.(?:php|bak|old|txt)|web\.config|\.htaccess|\.ds_store|\.user\.ini|\.idea\/workspace\.xml|sftp-config\.json|web-inf\/.*|(?:app\/)?config\/(?:database|secrets|parameters)\.yml)$/,
    ),
  },
  {
    id: "managed-control-in-path",
    description: "A NUL or a line break in the path",
    expression: 'http.request.uri.path contains "%00" or http.request.uri.path contains "%0D%0A"',
  },
  {
    id: "managed-jndi-lookup",
    description: "A JNDI look-up (Log4Shell)",
    expression: [
      `${holdsAny("http.request.uri", "$%7b", "24%7b", "%257b", "%2525", "%25%25")} and url_decode(http.request.uri, "r") matches ${JNDI}`,
      `any(${HEADERS} matches ${JNDI})`,
      `${holdsAny("http.cookie", "$%7b", "%24%7b", "%24{")} and url_decode(http.cookie) matches ${JNDI}`,
      `${HAS_BODY} and url_decode(${BODY}) matches ${JNDI}`,
    ].join(" or "),
  },
  {
    id: "managed-prototype-pollution",
    description: "A key that pollutes JavaScript's prototypes",
    expression: [
      parameterNameMatches(
        "proto",
        /(?:^|[.\x5b])(?:__proto__(?:$|[.\x5b\x5d])|constructor[.\x5b\x5d]+prototype)/,
      ),
      `${BODY} matches r#"${POLLUTING_JSON}"#`,
    ].join(" or "),
  },
  {
    id: "managed-class-loader",
    description: "A parameter that reaches Java's class loader (Spring4Shell)",
    expression: parameterNameMatches("classloader", /class\.(?:module\.)?classloader\./i),
  },
  {
    id: "managed-shellshock",
    description: "A Bash function in a header (Shellshock)",
    expression: `any(${HEADERS} matches ${regex(/^\(\) \{/)})`,
  },
  {
    id: "managed-php-cgi-option",
    description: "A query that sets options of php-cgi",
    expression: `${holdsAny(QUERY, "allow_url_", "auto_prepend", "force_redirect")} and url_decode(${QUERY}) matches ${regex(/^[-\xad]d\s*(?:allow_url_include|auto_prepend_file|cgi\.force_redirect)/)}`,
  },
  {
    id: "managed-xml-external-entity",
    description: "An XML document that declares an external entity",
    expression: `${BODY} matches ${regex(/^(?:\xef\xbb\xbf)?\s*<[?!]/)} and ${BODY} matches ${regex(/<!ENTITY\s+(?:%\s+)?[\w.:-]+\s+(?:SYSTEM|PUBLIC)\s/)}`,
  },
  {
    id: "managed-expression-in-header",
    description: "An OGNL or Spring expression in a header, such as Content-Type",
    expression: `any(${HEADERS} matches ${regex(/[%$]\{\(?#[\w(]|#_memberAccess|@java\.lang\.Runtime@|T\(java\.lang\./)})`,
  },
  {
    id: "managed-code-in-user-agent",
    description: "PHP or a serialised object in User-Agent, for a log or a session to run",
    expression: `http.user_agent matches ${regex(/<\?(?:php|=)|\|O:\d+:"/i)}`,
  },
  {
    id: "managed-exploit-header",
    description: "A header whose only use from outside is to exploit a framework",
    expression: [
      hasHeader("spring.cloud.function.routing-expression", "user-agentt"),
      headerHolds("x-middleware-subrequest", "middleware"),
      headerHolds("accept", "../"),
    ].join(" or "),
  },
  {
    id: "managed-php-framework-exploit",
    description: "A call into the internals of ThinkPHP, PHPUnit, PEAR or Drupal",
    expression: [
      `${PATH} contains "/phpunit/" and ${PATH} contains "/eval-stdin.php"`,
      `${holdsAny("http.request.uri", "invokefunction", "think%5c", "think\\\\", "pearcmd")} and url_decode(http.request.uri) matches ${regex(/think\\(?:app|container|request|template|view)|\/pearcmd\b.*config-create|config-create.*\/pearcmd\b/i)}`,
      parameterNameMatches("_render", /\[#(?:post|pre)_render\]/),
      `${holdsAny(QUERY, "_method=__construct")} or ${BODY} matches ${regex(/(?:^|&)_method=__construct/)}`,
    ].join(" or "),
  },
  {
    id: "managed-java-type",
    description: "JSON or XML that picks a Java class which calls out or runs code",
    expression: `${BODY} matches ${regex(JAVA_TYPE)}`,
  },
  {
    id: "managed-exploit-path",
    description: "A path that only exploits of routers, gateways and Java servers ask for",
    expression: pathMatches(EXPLOIT_PATHS),
  },
  {
    id: "managed-web-shell",
    description: "A probe for a well-known web shell",
    expression: pathMatches(
      /\/(?:(?:c99|r57|b374k|wso|indoxploit|webshell|alfa-rex)\.(?:php|jspx?|aspx?)$|alfacgiapi\/)/,
    ),
  },
  {
    id: "managed-scanner",
    description: "A vulnerability scanner that names itself",
    expression: `http.user_agent matches ${regex(SCANNERS)} or ${hasHeader("acunetix-product", "acunetix-aspect", "x-scanner")}`,
  },
];
