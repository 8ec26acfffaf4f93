// A throwaway WordPress from Debian's packages, on loopback, with its own database.
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { folderWith, start } from "../support/cli.ts";
import { freePort } from "../support/project.ts";
import { until } from "../support/wait.ts";

const PACKAGES = "wordpress wordpress-theme-twentytwentythree mariadb-server php-cli php-xml php-mbstring";
export const ADMIN = { name: "editor-in-chief", password: "' OR 1=1-- <b>is a fine password" };

const config = (socket) => `<?php
define('DB_NAME', 'wordpress'); define('DB_USER', 'root'); define('DB_PASSWORD', ''); define('DB_HOST', 'localhost:${socket}');
define('WP_HOME', 'http://' . ($_SERVER['HTTP_HOST'] ?? 'blog.test')); define('WP_SITEURL', WP_HOME);
// WordPress calls nobody: no update checks, pings, news feeds or mail.
$wp_filter['pre_http_request'][10][] = ['function' => fn() => new WP_Error('offline', 'Offline'), 'accepted_args' => 0];
define('DISABLE_WP_CRON', true); define('AUTOMATIC_UPDATER_DISABLED', true);
function wp_mail() { return true; }
$table_prefix = 'wp_';
if (!defined('ABSPATH')) define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';`;

const INSTALL = `<?php
define('WP_INSTALLING', true);
require 'wp-load.php'; require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('A blog', $argv[1], 'admin@example.com', false, '', wp_slash($argv[2]));
update_option('permalink_structure', '/%postname%/'); delete_option('rewrite_rules'); update_option('show_avatars', 0);`;

export async function startWordPress() {
  if (!["/usr/share/wordpress", "/usr/sbin/mariadbd", "/usr/bin/php"].every(existsSync)) {
    throw new Error(`This needs Debian's packages. Run: apt-get install --no-install-recommends ${PACKAGES}`);
  }
  const folder = folderWith();
  const [root, socket] = [join(folder, "site"), join(folder, "db.sock")];
  const options = ["--no-defaults", `--datadir=${folder}/db`, `--user=${userInfo().username}`];
  execFileSync("mariadb-install-db", [...options, "--auth-root-authentication-method=normal"], {
    stdio: "pipe",
  });
  const database = start("/usr/sbin/mariadbd", [...options, `--socket=${socket}`, "--skip-networking"]);
  process.on("exit", () => database.child.kill());
  await until(() => database.stderr.includes("ready for connections"), { timeout: 60_000 });
  execFileSync("mariadb", [
    "--no-defaults",
    `--socket=${socket}`,
    "--user=root",
    "--execute=CREATE DATABASE wordpress",
  ]);

  execFileSync("cp", ["-RL", "/usr/share/wordpress", root]);
  writeFileSync(join(root, "wp-config.php"), config(socket));
  writeFileSync(join(folder, "install.php"), INSTALL);
  execFileSync("php", [join(folder, "install.php"), ADMIN.name, ADMIN.password], {
    cwd: root,
    stdio: "pipe",
  });

  const address = `127.0.0.1:${await freePort()}`;
  const php = start("php", ["-S", address, "-t", root], {
    env: { PHP_CLI_SERVER_WORKERS: "4" },
    detached: true,
  });
  await until(() => php.stderr.includes("started"));
  return {
    url: `http://${address}`,
    stop() {
      process.kill(-php.child.pid);
      database.child.kill();
      return Promise.all([php.done, database.done]);
    },
  };
}
