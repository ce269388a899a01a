import { turnOffPush } from "../notify/device";
import { clearStored } from "./stored";

const PREFERENCES = ["theme", "notifications"];

/** Forgets the token, the drafts and all else that tells of the person's work. */
export function signOut(): void {
  void turnOffPush(); // Its request takes the token at once.
  clearStored(PREFERENCES);
}
