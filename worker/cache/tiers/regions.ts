export type Region = "wnam" | "enam" | "sam" | "weur" | "eeur" | "apac" | "oc" | "afr" | "me";

export interface Point {
  latitude: number;
  longitude: number;
}

/** A nominal centre for each of Durable Objects' location hints. */
export const CENTRES: Record<Region, Point> = {
  wnam: { latitude: 37.4, longitude: -121.9 },
  enam: { latitude: 39.0, longitude: -77.5 },
  sam: { latitude: -23.5, longitude: -46.6 },
  weur: { latitude: 51.5, longitude: -0.1 },
  eeur: { latitude: 52.2, longitude: 21.0 },
  apac: { latitude: 22.3, longitude: 114.2 },
  oc: { latitude: -33.9, longitude: 151.2 },
  afr: { latitude: -1.3, longitude: 36.8 },
  me: { latitude: 25.3, longitude: 55.3 },
};

export const REGIONS = Object.keys(CENTRES) as Region[];

/** The other hints may start an object on another continent, so their centres say nothing of where it runs. */
export const SURELY_PLACED: readonly Region[] = ["wnam", "enam", "weur", "eeur", "apac", "oc"];

const EARTH_RADIUS_KM = 6371;
const radians = (degrees: number) => (degrees * Math.PI) / 180;

/** Along the great circle. */
export function kilometres(a: Point, b: Point): number {
  const across = Math.sin(radians(b.latitude - a.latitude) / 2) ** 2;
  const along = Math.sin(radians(b.longitude - a.longitude) / 2) ** 2;
  const haversine = across + Math.cos(radians(a.latitude)) * Math.cos(radians(b.latitude)) * along;
  return 2 * EARTH_RADIUS_KM * Math.asin(Math.sqrt(Math.min(1, haversine)));
}

/** The regions that a miss tries, in order. */
export interface Path {
  primary: Region;
  fallback: Region;
}

export function nearestRegions(point: Point): Path {
  const distance = (region: Region) => kilometres(point, CENTRES[region]);
  const [primary = "enam", fallback = "wnam"] = REGIONS.toSorted((a, b) => distance(a) - distance(b));
  return { primary, fallback };
}

const BY_CONTINENT: Record<string, Region> = { EU: "weur", AS: "apac", OC: "oc", SA: "sam", AF: "afr" };

/** Where a visitor is, as closely as `request.cf` says. */
export function locate(cf: { latitude?: string; longitude?: string; continent?: string } | undefined): Point {
  const point = { latitude: Number(cf?.latitude), longitude: Number(cf?.longitude) };
  if (Number.isFinite(point.latitude + point.longitude)) return point;
  return CENTRES[BY_CONTINENT[cf?.continent ?? ""] ?? "enam"];
}
