import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { folderWith, start } from "../../tests/support/cli.ts";
import { freePort } from "../../tests/support/project.ts";
import { until } from "../../tests/support/wait.ts";

const NGINX = "/usr/sbin/nginx";
const MODULE = "/usr/lib/nginx/modules/ngx_http_modsecurity_module.so";
const CRS = "/usr/share/modsecurity-crs/rules";

export const NGINX_PACKAGES = "nginx libnginx-mod-http-modsecurity modsecurity-crs";
export const hasNginx = () => [NGINX, MODULE, CRS].every(existsSync);

/** Debian's settings and the Core Rule Set at its default level, blocking, with nothing logged or reported home. */
function modSecurityRules(): string {
  const settings = readFileSync("/etc/nginx/modsecurity.conf", "utf8")
    .replace(/^Sec(RuleEngine|AuditEngine|AuditLog|StatusEngine|ResponseBodyAccess) .*/gm, "")
    .replace("unicode.mapping ", "/etc/nginx/unicode.mapping ");
  // Merlon reads no response bodies, so ModSecurity is spared them too.
  const ours = "SecRuleEngine On\nSecAuditEngine Off\nSecStatusEngine Off\nSecResponseBodyAccess Off";
  return `${settings}\n${ours}\nInclude /etc/modsecurity/crs/crs-setup.conf\nInclude ${CRS}/*.conf\n`;
}

/** One nginx worker, as workerd is one thread: a caching proxy on one port, and the same behind ModSecurity on another. */
export async function startNginx(originPort: number) {
  const folder = folderWith({ "rules.conf": modSecurityRules() });
  const [plain, guarded] = [await freePort(), await freePort()];
  const locations =
    "location / { proxy_pass http://origin; } location /cached { proxy_pass http://origin; proxy_cache pages; }";
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder}/${name};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `load_module ${MODULE}; user ${userInfo().username}; worker_processes 1; daemon off; pid ${folder}/pid; error_log stderr crit;
    events {}
    http {
      access_log off; keepalive_requests 1000000; ${temporary.join(" ")}
      proxy_cache_path ${folder}/cache keys_zone=pages:1m; proxy_http_version 1.1; proxy_set_header Connection "";
      upstream origin { server 127.0.0.1:${originPort}; keepalive 64; keepalive_requests 1000000; }
      server { listen 127.0.0.1:${plain}; ${locations} }
      server { listen 127.0.0.1:${guarded}; modsecurity on; modsecurity_rules_file ${folder}/rules.conf; ${locations} }
    }`,
  );
  const running = start(NGINX, ["-e", "stderr", "-c", join(folder, "nginx.conf")]);
  await until(() => {
    if (running.ended) throw new Error(`nginx did not start:\n${running.stderr}`);
    return existsSync(join(folder, "pid"));
  });
  return {
    plain: `http://127.0.0.1:${plain}`,
    guarded: `http://127.0.0.1:${guarded}`,
    crsVersion: /^SecComponentSignature "OWASP_CRS\/([\d.]+)/m.exec(
      readFileSync(`${CRS}/REQUEST-901-INITIALIZATION.conf`, "utf8"),
    )?.[1],
    stop() {
      running.child.kill();
      return running.done;
    },
  };
}
