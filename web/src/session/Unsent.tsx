import { joined } from "../state/drafts";
import { go } from "../state/router";
import { draftOf } from "./drafts";

/** What was in the prompt box of a session that can take no more messages. */
export function Unsent({ session }: { session: string }) {
  const { text } = draftOf(session);
  if (!text.value.trim()) return null;
  const carryOver = () => {
    draftOf("new").text.value = joined(draftOf("new").text.value, text.value);
    text.value = "";
    go("/");
  };
  return (
    <section class="leftover" aria-label="Text that was not sent">
      <textarea readOnly aria-label="Your unsent text" rows={2} value={text.value} />
      <div class="row">
        <button onClick={carryOver}>Use it for a new session</button>
      </div>
    </section>
  );
}
