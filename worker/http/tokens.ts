/** The members of a comma-separated header of case-insensitive tokens, such as Vary or Connection. */
export function tokensOf(value: string | null): string[] {
  if (!value) return [];
  return value
    .toLowerCase()
    .split(",")
    .map((token) => token.trim())
    .filter((token) => token !== "");
}

const FIELD_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Whether `Headers` would accept this name rather than throw. */
export const isFieldName = (name: string) => FIELD_NAME.test(name);
