import type { Session } from "../api/types";
import { openDialog } from "../shell/dialogs";
import type { Choosing } from "../ui/fields";
import { lazy } from "../ui/lazy";
import type { StartLimits } from "./dialogs";

const SpendingDialog = lazy(async () => (await import("./dialogs")).SpendingDialog);
const RefuseCardsDialog = lazy(async () => (await import("./dialogs")).RefuseCardsDialog);
const StartLimitsDialog = lazy(async () => (await import("./dialogs")).StartLimitsDialog);

export const openSpending = (session?: Session, onDone?: () => void) =>
  openDialog((props) => <SpendingDialog session={session} onDone={onDone} {...props} />);
export const openRefuseCards = (session: Session) =>
  openDialog((props) => <RefuseCardsDialog session={session} {...props} />);
export const openStartLimits = (choosing: Choosing<StartLimits>) =>
  openDialog((props) => <StartLimitsDialog {...choosing} {...props} />);
