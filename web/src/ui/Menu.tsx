import { Ellipsis } from "lucide-preact";
import { useRef, useState } from "preact/hooks";

export interface Command {
  label: string;
  /** The palette shows it beside the label. */
  hint?: string;
  /** A menu draws a line above it. */
  startsGroup?: boolean;
  run: () => void;
}

export function Menu({ label, commands }: { label: string; commands: Command[] }) {
  const [open, setOpen] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const close = () => {
    opener.current?.focus();
    setOpen(false);
  };
  return (
    <div
      class="menu"
      onKeyDown={(event) => event.key === "Escape" && close()}
      onFocusOut={(event) => event.currentTarget.contains(event.relatedTarget as Node | null) || setOpen(false)}
      // Safari does not focus a button on a click, and the menu would close before the click lands.
      onMouseDown={(event) => event.preventDefault()}
    >
      <button
        ref={opener}
        class="icon-button"
        aria-label={label}
        title={label}
        aria-expanded={open}
        onClick={() => {
          opener.current?.focus();
          setOpen(!open);
        }}
      >
        <Ellipsis />
      </button>
      {open && (
        <div class="menu-list">
          {commands.map((command) => (
            <button
              key={command.label}
              class={command.startsGroup ? "starts-group" : undefined}
              onClick={() => {
                close();
                command.run();
              }}
            >
              {command.label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
