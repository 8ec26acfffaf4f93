import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { files } from "../../../generated/dashboard.ts";

const { "dashboard-editor.js": editor, ...first } = files;

test("everything but the editor fits in 80 KB of gzip", () => {
  const size = Object.values(first).reduce((total, { body }) => total + gzipSync(body).length, 0);
  expect(size).toBeLessThanOrEqual(80_000);
});

test("CodeMirror is in the editor's file alone", () => {
  expect(editor.body).toContain("cm-content");
  for (const { body } of Object.values(first)) expect(body).not.toContain("cm-content");
});
