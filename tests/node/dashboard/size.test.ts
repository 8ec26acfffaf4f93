import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { files } from "../../../generated/dashboard.ts";

const { "dashboard-editor.js": editor, ...first } = files;
const bytesOf = ({ gzip }) => Buffer.from(gzip, "base64");
const textOf = (file) => gunzipSync(bytesOf(file)).toString();

test("everything but the editor fits in 80 KB of gzip", () => {
  const size = Object.values(first).reduce((total, file) => total + bytesOf(file).length, 0);
  expect(size).toBeLessThanOrEqual(80_000);
});

test("CodeMirror is in the editor's file alone", () => {
  expect(textOf(editor)).toContain("cm-content");
  for (const file of Object.values(first)) expect(textOf(file)).not.toContain("cm-content");
});
