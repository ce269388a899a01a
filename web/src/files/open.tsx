import { openAside } from "../state/aside";
import { lazy } from "../ui/lazy";
import type { Place } from "./places";
import { browsingOf } from "./state";

const FilesPane = lazy(async () => (await import("./FilesPane")).FilesPane);

export function openFiles(session: string, place?: Place): void {
  if (place) browsingOf(session).show(place);
  openAside(session, { title: "Files", draw: (props) => <FilesPane session={props.session} /> });
}
