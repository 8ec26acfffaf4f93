// Small schemas that several sections share.
import * as v from "valibot";

export function described<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.pipe(schema, v.description<v.InferOutput<Schema>, string>(description));
}

export function wholeNumber(least: number, most: number) {
  return v.pipe(v.number(), v.integer(), v.minValue(least), v.maxValue(most));
}

export function text(maxLength: number) {
  return v.pipe(v.string(), v.maxLength(maxLength));
}

export function listOf<Item extends v.GenericSchema>(item: Item, maxItems: number) {
  return v.pipe(v.array(item), v.maxLength(maxItems));
}

export function flag(fallback: boolean, description: string) {
  return v.optional(described(v.boolean(), description), fallback);
}

export const headerName = v.pipe(
  text(128),
  v.regex(/^[\w!#$%&'*+.^`|~-]+$/, "a header's name holds only letters, digits and dashes"),
);

export const hostname = v.pipe(
  text(253),
  v.regex(
    /^[\w-]+(\.[\w-]+)*$/,
    'must be a host name such as "app.example.com", with no scheme, port or path',
  ),
  v.toLowerCase(),
);
