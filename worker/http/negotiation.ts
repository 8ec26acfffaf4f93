// Lists with weights, as in Accept and its kin: RFC 9110 section 12.

import { tokensOf } from "./tokens.ts";

export interface Weighted {
  token: string;
  weight: number;
}

/** A list with q-values, most wanted first. A member with an unreadable weight is kept whole, and unwanted. */
export function weighted(value: string | null): Weighted[] {
  return tokensOf(value)
    .map((member) => {
      const [token = "", ...parameters] = member.split(";").map((part) => part.trim());
      if (parameters.length === 0) return { token, weight: 1 };
      const q = /^q=(0(?:\.\d{0,3})?|1(?:\.0{0,3})?)$/.exec(parameters.join(";"))?.[1];
      return q === undefined ? { token: member, weight: 0 } : { token, weight: Number(q) };
    })
    .sort((a, b) => b.weight - a.weight);
}

/** The one language that a client wants above all others. A copy in it is the best the origin could offer. */
export function favouriteLanguage(acceptLanguage: string | null): string | undefined {
  const [first, second] = weighted(acceptLanguage);
  return first && first.weight > (second?.weight ?? 0) ? first.token : undefined;
}
