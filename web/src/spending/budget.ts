/** A spending limit as it is typed, and in words. */

import type { Api } from "../api/types";
import { exactDollars } from "../ui/format";

export interface TypedBudget {
  dollars: string;
  tokens: string;
}

export const typedFrom = (budget?: Api["Budget"] | null): TypedBudget => ({
  dollars: String(budget?.dollars ?? ""),
  tokens: String(budget?.tokens ?? ""),
});

/** Null if nothing is typed. JSON would turn what is not a number into null, which lifts the limit, so that throws. */
export function budgetFrom({ dollars, tokens }: TypedBudget): Api["Budget"] | null {
  const amount = (text: string) => {
    if (text && !(Number.isFinite(Number(text)) && Number(text) > 0)) throw new Error("A limit must be above zero.");
    return text ? Number(text) : null;
  };
  return dollars || tokens ? { dollars: amount(dollars), tokens: amount(tokens) } : null;
}

/** Empty if there is no limit. */
export const budgetText = (budget?: Api["Budget"] | null) =>
  [budget?.dollars && exactDollars(budget.dollars), budget?.tokens && `${budget.tokens.toLocaleString("en")} tokens`]
    .filter(Boolean)
    .join(" or ");

export const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
