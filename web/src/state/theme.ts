import { stored } from "./stored";

export const theme = stored("theme", "system");

export function applyTheme(): void {
  theme.subscribe((chosen) => (document.documentElement.dataset.theme = chosen));
}
