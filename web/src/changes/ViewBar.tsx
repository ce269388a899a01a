/** Choosing which changes are shown, and how. */

import { signal } from "@preact/signals";
import type { Api, Session } from "../api/types";
import { changesPath, go } from "../state/router";
import { LOCAL } from "../state/machine";
import { stored } from "../state/stored";
import { Select } from "../ui/fields";

export type View = Pick<Api["Revert"], "scope" | "turn">;

const roomy = matchMedia("(min-width: 700px)");
const hasRoom = signal(roomy.matches);
roomy.addEventListener("change", () => (hasRoom.value = roomy.matches));

export function useSplit() {
  const wanted = stored("diff.split", false, LOCAL);
  return { shown: wanted.value && hasRoom.value, choose: (split: boolean) => (wanted.value = split) };
}

interface Props {
  session: Session;
  view: View;
  changes?: Api["Changes"];
  split: ReturnType<typeof useSplit>;
}

export function ViewBar({ session, view, changes, split }: Props) {
  const turns = changes?.turns ?? [];
  const named = turns.find((each) => view.turn && [each.message, String(each.number)].includes(view.turn));
  const turn = named?.number ?? view.turn;
  const value = turn ? `?turn=${encodeURIComponent(turn)}` : view.scope ? "?scope=folder" : "";
  const options: [string, string][] = [["", "Whole session"]];
  if (view.scope || (changes?.repository && !session.worktree && changes.scope !== "worktree"))
    options.push(["?scope=folder", "Whole folder, with your own edits"]);
  for (const { number, text } of turns.toReversed())
    options.push([`?turn=${number}`, `Turn ${number}${text && `: ${text}`}`]);
  if (turn && !named) options.push([value, `Turn ${changes?.turn ?? ""}`]);
  return (
    <>
      <div class="row changes-bar">
        <Select
          label="Show"
          value={value}
          options={options}
          onChange={(query) => go(changesPath(session.id) + query)}
        />
        <span class="grow" />
        {hasRoom.value && (
          <div class="segments good" role="group" aria-label="Layout">
            <button aria-pressed={!split.shown} onClick={() => split.choose(false)}>
              Unified
            </button>
            <button aria-pressed={split.shown} onClick={() => split.choose(true)}>
              Side by side
            </button>
          </div>
        )}
      </div>
      {changes?.scope === "recent" && changes.files.length > 0 && (
        <p class="muted small">No checkpoints tell whose these changes are, so some may be your own.</p>
      )}
    </>
  );
}
