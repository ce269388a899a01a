import { LOCAL } from "./machine";
import { stored } from "./stored";

export const THEMES = Object.entries({ system: "Follow the system", light: "Light", dark: "Dark" });
export const theme = stored("theme", "system", LOCAL);

export function applyTheme(): void {
  theme.subscribe((chosen) => (document.documentElement.dataset.theme = chosen));
}
