import type { Api } from "../api/types";
import { Problem } from "../ui/basics";
import { usePolled } from "../ui/hooks";
import { budgetText } from "./budget";
import { SpentSoFar } from "./fields";
import { openSpending } from "./open";

export function Today() {
  const { data, problem, reload } = usePolled<Api["DaySpending"]>("spending", () => 30_000);
  if (!data) return <Problem text={problem} />;
  const limit = budgetText(data.budget);
  return (
    <section class="box stack tight">
      <div class="row">
        <h2 class="grow">
          Today <span class="muted small">{limit ? `Limit: ${limit}` : "No spending limit"}</span>
        </h2>
        <button onClick={() => openSpending(undefined, reload)}>{limit ? "Change the limit…" : "Set a limit…"}</button>
      </div>
      <SpentSoFar spending={data} />
    </section>
  );
}
