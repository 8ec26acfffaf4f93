// Loose readers for JSON of any shape.

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Undefined for anything but text that is not empty. */
export const asText = (value: unknown) => (typeof value === "string" && value !== "" ? value : undefined);

/** Some exports put their numbers in quotes. */
export function asNumber(value: unknown): number | undefined {
  if (typeof value === "string" && /^\d+(\.\d+)?$/.test(value)) return Number(value);
  return typeof value === "number" ? value : undefined;
}
