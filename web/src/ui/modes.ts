/** What `max_mode` would make of a mode, for showing before it is chosen. The hub decides, and says so in the session. */

import type { Mode } from "../api/types";
import { about } from "../state/hub";
import { MODE_LABELS, MODES } from "./format";

export function foldOf(asked: Mode): { mode: Mode; cap: string | null } {
  const highest = about.value?.max_mode ?? "full";
  const mode = MODES.indexOf(asked) > MODES.indexOf(highest) ? highest : asked;
  return { mode, cap: mode === asked ? null : `Capped below ${MODE_LABELS[asked]} by max_mode in config.toml.` };
}
