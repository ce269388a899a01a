/** Fetched when a check is first shown. */

import { lazy } from "../ui/lazy";

export const CheckView = lazy(async () => (await import("./CheckView")).CheckView);
export const LatestCheck = lazy(async () => (await import("./CheckView")).LatestCheck);
