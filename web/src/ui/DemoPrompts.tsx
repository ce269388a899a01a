import { about } from "../state/hub";

/** The demo's model plays a scene for each of these, and a panel that opens by itself hides the terminal's list. */
export const DemoPrompts = () =>
  about.value?.demo ? (
    <span class="muted small block">
      In the demo, type <code>fix the bug</code>, <code>/plan a fix</code>, <code>ask me</code>,{" "}
      <code>use a subagent</code> or <code>dispatch workers</code>. With Routed ticked, try{" "}
      <code>design the checkout page</code>.
    </span>
  ) : null;
