import type { Api, Session } from "../api/types";
import { Subject } from "../changes/parts";
import { CheckedOrNot } from "../checks/CheckView";
import type { DialogProps } from "../shell/dialogs";
import { say } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { usePushing } from "./pushing";

export function PushDialog({ session, onClose, onDone }: DialogProps & { session: Session; onDone?: () => void }) {
  const { fields, blocked, submit } = usePushing(session, "push/preview", (preview: Api["PushPreview"]) => preview);
  const push = async () => {
    say((await submit<Api["Pushed"]>("push")).text);
    onDone?.();
  };
  return (
    <FormDialog title="Push" action="Push" blocked={blocked} onClose={onClose} onSubmit={push}>
      <Subject session={session} />
      <CheckedOrNot session={session} />
      {fields}
    </FormDialog>
  );
}
