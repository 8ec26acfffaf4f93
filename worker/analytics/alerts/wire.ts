// The alerts API, under /_merlon/api/. Both routes answer 404 while there is no `[alerts]`.

/** GET alerts */
export interface AlertsAnswer {
  /** Those that have been raised and have not ended, oldest first. */
  incidents: { title: string; since: number }[];
  /** Messages that the webhook has not taken yet. */
  unsent: number;
  /** Why the last try to send one failed. Null if it worked. */
  error: string | null;
}

/** POST alerts/test. If the webhook does not take the message, the answer is 502 with `{ error }`. */
export interface TestAnswer {
  sent: true;
}
