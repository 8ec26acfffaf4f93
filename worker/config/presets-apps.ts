// Where each app takes code or free text from its users. Whatever is not listed here is still scored.

export interface PresetRoute {
  description: string;
  /** Default: any. */
  methods?: string[];
  /** Regexes for the whole path, after the app's prefix. */
  paths: string[];
  fields: string[];
  /** Managed rules that the text in those fields may set off. */
  quotes?: string[];
  /** Whether the path ends in the name of a user's file, which may be `.env` or `etc/passwd`. */
  namesFiles?: boolean;
}

export interface Preset {
  /** Where the app is, unless the config says otherwise. */
  prefix?: string;
  routes: PresetRoute[];
}

const fields = (place: string, names: string) => names.split(" ").map((name) => `${place}.${name}`);
const anyOf = (names: string) => `(?:${names.replaceAll(" ", "|")})`;

const NUMBER = "[0-9]+";
const NAME = "[A-Za-z0-9_-][A-Za-z0-9_.-]*";
/** Any number of segments, or none. */
const REST = "(?:/.*)?";

const JNDI = "managed-jndi-lookup";
const IN_A_FORM = [JNDI, "managed-prototype-pollution"];
const IN_A_FILE = [...IN_A_FORM, "managed-xml-external-entity", "managed-class-loader"];
/** A file that is sent as the body is read as whatever it looks like. */
const WHOLE_BODY = ["body", "form.*", "json.*", "xml.*"];

const passwords = (paths: string[], names: string[]): PresetRoute => ({
  description: "A password may be any text",
  methods: ["POST", "PUT"],
  paths,
  fields: names,
});

const REPO = `/${NAME}/\\.?${NAME}`;
const API_REPO = `/api/v1/repos${REPO}`;

const gitea: PresetRoute[] = [
  {
    description: "Issues, pull requests, comments, releases and the wiki",
    methods: ["POST"],
    paths: [
      `${REPO}/issues/new`,
      `${REPO}/(?:issues|pulls)/${NUMBER}/${anyOf("title content comments merge")}`,
      `${REPO}/pulls/${NUMBER}/files/reviews/(?:comments|submit)`,
      `${REPO}/comments/${NUMBER}`,
      `${REPO}/milestones/(?:new|${NUMBER}/edit)`,
      `${REPO}/${anyOf("compare wiki releases/new releases/edit")}${REST}`,
    ],
    fields: fields("form", "title content message form-field-* merge_title_field merge_message_field"),
    quotes: IN_A_FORM,
  },
  {
    description: "The file editor, and previews",
    methods: ["POST"],
    paths: [`${REPO}/_${anyOf("new edit preview diffpatch")}/.*`, `(?:${REPO}|/-)/markup`],
    fields: fields("form", "content text commit_summary commit_message"),
    quotes: IN_A_FORM,
  },
  {
    description: "Attachments and uploads",
    methods: ["POST"],
    paths: [
      `${REPO}/${anyOf("issues pulls releases")}/attachments`,
      `${REPO}/upload-file`,
      `${API_REPO}/${anyOf("issues issues/comments releases")}/${NUMBER}/assets`,
    ],
    fields: fields("form", "file attachment"),
    quotes: IN_A_FORM,
  },
  {
    description: "The same text, through the API",
    methods: ["POST", "PUT", "PATCH"],
    paths: [
      `${API_REPO}/${anyOf("issues pulls releases wiki contents diffpatch")}${REST}`,
      "/api/v1/(?:markdown|markup)",
    ],
    fields: fields("json", "title body comments.body content content_base64 files.content message text Text"),
    quotes: [JNDI],
  },
  {
    description: "Pushes, large files and packages",
    methods: ["POST", "PUT", "PATCH"],
    paths: [
      `${REPO}/git-(?:receive|upload)-pack`,
      `${REPO}/info/lfs/objects/[0-9a-f]{64}/${NUMBER}`,
      `/api/packages/${NAME}/generic/${NAME}/${NAME}/${NAME}`,
    ],
    fields: WHOLE_BODY,
    quotes: IN_A_FILE,
  },
  {
    description: "Searches",
    methods: ["GET"],
    paths: [
      `${REPO}/${anyOf("search issues pulls wiki/search commits/.*search")}`,
      `/${anyOf("explore/code issues pulls issues/search api/v1/repos/issues/search")}`,
      `/${NAME}/-/code`,
      `${API_REPO}/issues`,
    ],
    fields: ["query.q"],
  },
  {
    description: "The files of a repository",
    paths: [
      `${REPO}/${anyOf("src raw media blame commits tree-view")}/${anyOf("branch tag commit")}/.*`,
      `${REPO}/_${anyOf("new edit preview delete upload")}/.*`,
      `${API_REPO}/${anyOf("contents raw media")}/.*`,
    ],
    fields: ["path", "query.sub_path"],
    namesFiles: true,
  },
  passwords(
    [`/user/${anyOf("login sign_up settings/account settings/change_password recover_account")}`],
    fields("form", "password old_password retype"),
  ),
];

const LONG_TEXT = "content body description text html";

const django: PresetRoute[] = [
  {
    description: "The long text of a model and of its inlines",
    methods: ["POST"],
    paths: [`/${NAME}/${NAME}/(?:add|${NAME}/change)/`],
    fields: [...fields("form", LONG_TEXT), ...LONG_TEXT.split(" ").map((name) => `form.*-${name}`)],
  },
  passwords(
    [`/${anyOf("login password_change")}/`, `/${NAME}/${NAME}/(?:add|${NAME}/password)/`],
    fields("form", "password password1 password2 old_password new_password1 new_password2"),
  ),
];

const QUERY_TEXT = "rawSql rawSQL sql.* expr expression query queryText target targetFull legendFormat";
const DASHBOARD_PARTS = "panels.* elements.* templating.* variables.* annotations.*";

const grafana: PresetRoute[] = [
  {
    description: "Queries",
    methods: ["POST"],
    paths: ["/api/ds/query", "/api/query-history"],
    fields: fields("json.queries", QUERY_TEXT),
    quotes: [JNDI],
  },
  {
    description: "Queries that Grafana passes on to a data source",
    methods: ["GET", "POST"],
    paths: [`/api/datasources/(?:proxy/(?:uid/)?${NAME}|(?:uid/)?${NAME}/resources)${REST}`],
    fields: ["query", "form"].flatMap((place) => fields(place, "q query target match[]")),
  },
  {
    description: "Explore, which keeps its queries in the URL",
    methods: ["GET"],
    paths: ["/explore"],
    fields: fields("query", "panes left right"),
  },
  {
    description: "Panels, variables and annotations",
    methods: ["POST", "PUT", "PATCH"],
    paths: [
      `/api/dashboards/${anyOf("db import")}`,
      `/api/library-elements(?:/${NAME})?`,
      `/apis/dashboard\\.grafana\\.app/${NAME}/namespaces/${NAME}/dashboards(?:/${NAME})?`,
    ],
    fields: [
      ...fields("json.dashboard", DASHBOARD_PARTS),
      ...fields("json.spec", DASHBOARD_PARTS),
      "json.model.*",
    ],
  },
  {
    description: "The queries and templates of alert rules",
    methods: ["POST", "PUT"],
    paths: [
      `/api/v1/${anyOf("eval rule/test/grafana")}`,
      `/api/v1/provisioning/alert-rules(?:/${NAME})?`,
      `/api/ruler/${NAME}/api/v1/rules${REST}`,
    ],
    fields: fields("json", "*data.model.* annotations.* rules.annotations.* rule.annotations.* rules.expr"),
  },
  passwords(["/login", "/api/user/password"], fields("json", "password oldPassword newPassword confirmNew")),
];

const filesAt = (path: string): PresetRoute[] => [
  {
    description: "The content of a file",
    methods: ["PUT"],
    paths: [path],
    fields: WHOLE_BODY,
    quotes: IN_A_FILE,
  },
  { description: "The name of a file", paths: [path], fields: ["path"], namesFiles: true },
];

const INDEX = "(?:/index\\.php)?";

const nextcloud: PresetRoute[] = [
  ...filesAt(`/(?:remote|public)\\.php/${anyOf("webdav dav/files dav/uploads dav/trashbin")}/.*`),
  {
    description: "Bulk uploads",
    methods: ["POST"],
    paths: ["/remote\\.php/dav/bulk"],
    fields: WHOLE_BODY,
    quotes: IN_A_FORM,
  },
  {
    description: "The Text and Notes apps",
    methods: ["POST", "PUT"],
    paths: [
      `${INDEX}/apps/text/(?:public/)?session/${NUMBER}/(?:save|push)`,
      `${INDEX}/apps/notes/(?:api/${NAME}/)?notes(?:/${NUMBER})?`,
    ],
    fields: fields("json", "autosaveContent documentState steps content"),
    quotes: [JNDI],
  },
  passwords([`${INDEX}/login(?:/confirm)?`], ["form.password", "json.password"]),
];

/** JupyterHub puts each server under its user's name. */
const HUB = `(?:/user/${NAME})?`;

const jupyter: PresetRoute[] = [
  {
    description: "Notebooks and files",
    methods: ["PUT", "POST"],
    paths: [`${HUB}/api/contents/.*`, `${HUB}/nbconvert/${NAME}`],
    fields: ["json.content", "json.content.*"],
    quotes: [JNDI],
  },
  {
    description: "JupyterLab's settings",
    methods: ["PUT"],
    paths: [`${HUB}/lab/api/settings/.*`],
    fields: ["json.raw"],
  },
  passwords(["(?:/hub)?/login"], ["form.password"]),
];

const chat: PresetRoute[] = [
  {
    description: "Prompts, messages and tool calls",
    methods: ["POST"],
    paths: [
      `/v1/${anyOf("chat/completions completions responses embeddings messages messages/count_tokens")}`,
      `/api/${anyOf("chat generate embed embeddings")}`,
    ],
    // The address of an image or a tool's server stays scored, since the API may fetch it.
    fields: [
      ...fields("json", "prompt suffix system system.text instructions stop stop_sequences"),
      ...fields("json.messages", "content thinking reasoning_content tool_calls.function.arguments*"),
      ...fields("json.messages.content", "text thinking input.* content content.text"),
      "json.input",
      ...fields("json.input", "content content.text arguments output"),
      ...fields("json.tools", "description function.* input_schema.* parameters.*"),
    ],
    quotes: [JNDI],
  },
];

export const PRESETS = {
  chat: { routes: chat },
  django: { routes: django, prefix: "/admin" },
  forgejo: { routes: gitea },
  gitea: { routes: gitea },
  grafana: { routes: grafana },
  jupyter: { routes: jupyter },
  nextcloud: { routes: nextcloud },
  webdav: { routes: filesAt("/.*") },
} satisfies Record<string, Preset>;
