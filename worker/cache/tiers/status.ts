export interface UpperTierStatus {
  setting: "off" | "regional" | "smart";
  origins: {
    pool: string;
    /** Under "regional", and for an anycast origin, these are the regions nearest whoever asked. */
    primary: string;
    fallback: string;
    anycast: boolean;
    /** Whether the origin has been timed from the regions. */
    measured: boolean;
  }[];
}
