import { openDialog } from "../shell/dialogs";
import { sessions } from "../state/hub";
import { lazy } from "../ui/lazy";

const DeleteDialog = lazy(async () => (await import("./DeleteDialog")).DeleteDialog);

export function openDelete(id: string): void {
  const session = sessions.peek().get(id);
  if (session) openDialog((props) => <DeleteDialog session={session} {...props} />);
}
