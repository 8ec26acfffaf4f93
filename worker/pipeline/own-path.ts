/** Merlon answers everything under this itself. */
export const OWN_PREFIX = "/_merlon";

export function isOwnPath(path: string): boolean {
  return (
    path.startsWith(OWN_PREFIX) && (path.length === OWN_PREFIX.length || path[OWN_PREFIX.length] === "/")
  );
}
