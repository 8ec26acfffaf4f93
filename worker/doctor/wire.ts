// What passes between `merlon doctor` and the routes under /_merlon/api/doctor.

export type Finding =
  | { check: string; status: "ok"; found: string }
  /** A warning is something that the owner may have meant. */
  | { check: string; status: "warn" | "fail"; found: string; mend: string };

export interface Examination {
  findings: Finding[];
}

/** One of the two pages that are cached in order to be purged, one by its URL and one by its tag. */
export interface TestPage {
  url: string;
  /** Differs each time that the page is made. */
  copy: string;
}

export const TEST_PAGES = ["url", "tag"] as const;
export const TEST_TAG = "merlon-doctor";

export const ok = (check: string, found: string): Finding => ({ check, status: "ok", found });
export const warn = (check: string, found: string, mend: string): Finding => ({
  check,
  status: "warn",
  found,
  mend,
});
export const fail = (check: string, found: string, mend: string): Finding => ({
  check,
  status: "fail",
  found,
  mend,
});
