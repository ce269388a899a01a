/** A session's dialogs, each fetched when it is first opened. */

import { lazy } from "../ui/lazy";

export const Rename = lazy(async () => (await import("./SettingDialogs")).Rename);
export const ChangeModel = lazy(async () => (await import("./SettingDialogs")).ChangeModel);
export const MoveDialog = lazy(async () => (await import("./MoveDialog")).MoveDialog);
export const DispatchDialog = lazy(async () => (await import("../workers/DispatchDialog")).DispatchDialog);
export const HandBackDialog = lazy(async () => (await import("./HandBackDialog")).HandBackDialog);
export const PortsDialog = lazy(async () => (await import("../processes/PortsDialog")).PortsDialog);
