import { Signpost } from "lucide-preact";
import type { Api } from "../api/types";
import { hostTitle, sessions, successorOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { excerpt } from "../ui/format";

const CHOOSERS = { model: null, pin: "pinned", person: "your choice" };

export const sureness = (confidence?: number | null) =>
  typeof confidence === "number" ? `${Math.round(confidence * 100)}% sure` : "";

export const assigneeText = ({ host, model, effort }: Pick<Api["Pin"], "host" | "model" | "effort">) =>
  [hostTitle(host ?? ""), model, effort && `${effort} effort`].filter(Boolean).join(" · ");

/** In the transcript: who does the turn's work. */
export function Routed({ route }: { route: Api["ChosenRoute"] }) {
  const worker = route.worker && sessions.value.get(successorOf(route.worker) ?? route.worker);
  const place = `Routed to ${assigneeText(route)}`;
  const note = CHOOSERS[route.by] ?? sureness(route.confidence);
  return (
    <div class="routed">
      <Signpost />
      <div class="grow">
        <p class="facts">
          <strong>
            {route.direct ? "Routed to this session" : worker ? <a href={sessionPath(worker.id)}>{place}</a> : place}
          </strong>
          <span class="tag">{route.task_class}</span>
          {note && <span>{note}</span>}
        </p>
        <p class="small">{excerpt(route.summary, 400)}</p>
      </div>
    </div>
  );
}
