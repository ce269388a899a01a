import type { Api } from "../api/types";
import { Exact } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { Origin } from "./Origin";

/** The notes that went to the model with a message, as they were then. */
export function Recalled({ memories }: { memories: Api["Memory"][] }) {
  return (
    <Fold class="step as-sent" summary={`Recalled ${memories.length} ${memories.length === 1 ? "memory" : "memories"}`}>
      <ul class="list">
        {memories.map((memory) => (
          <li key={memory.id} class="padded">
            <p class="typed small">
              <Exact text={memory.text} />
            </p>
            <Origin memory={memory} />
            <a class="small" href={`/memory?id=${memory.id}`}>
              Edit or delete
            </a>
          </li>
        ))}
      </ul>
    </Fold>
  );
}
