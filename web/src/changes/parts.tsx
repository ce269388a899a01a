/** What the Changes page and its dialogs share. */

import { useEffect, useRef, useState } from "preact/hooks";
import { hasCode } from "../api/client";
import type { Api, Session } from "../api/types";
import { about, hostTitle, titleOf } from "../state/hub";
import { Exact } from "../ui/basics";
import { Field, Select } from "../ui/fields";

type HookChoice = NonNullable<Api["NewCommit"]["hooks"]>;

/** Each of four hooks may take five minutes. */
export const WITH_HOOKS = { patience: 21 * 60_000 };

/** Attempts at one task share their title, so it takes the host and the id to tell them apart. */
export const Subject = ({ session }: { session: Session }) => (
  <p class="muted">
    <strong>{titleOf(session)}</strong> · {[hostTitle(session.host), session.model].filter(Boolean).join(", ")} ·{" "}
    <code>{session.id.slice(0, 8)}</code>
  </p>
);

export const Commits = ({ commits }: { commits: Api["Commit"][] }) => (
  <>
    {commits.map((commit) => (
      <p key={commit.id}>
        <code>{commit.id.slice(0, 8)}</code> <Exact text={commit.subject} />
      </p>
    ))}
  </>
);

export const Paths = ({ paths }: { paths: string[] }) => (
  <div class="paths">
    {paths.map((path) => (
      <code key={path}>
        <Exact text={path} />
      </code>
    ))}
  </div>
);

/** The choice is not kept as a draft: skipping the hooks is decided anew for each commit. */
export function useHooks(names: string[]) {
  const [choice, setChoice] = useState<HookChoice>("run");
  const [output, setOutput] = useState("");
  const [needed, setNeeded] = useState(false);
  const options: [HookChoice, string][] = [
    ["run", about.value?.sandbox.available ? "Run them in the sandbox" : "Choose, since there is no sandbox"],
    ["unconfined", "Run them unconfined, with any code the agent wrote"],
    ["skip", "Skip them (--no-verify)"],
  ];
  /** A failed hook's output goes into a box of its own, and the rest of the error to the form. */
  const explain = (error: unknown): never => {
    setOutput("");
    if (!(error instanceof Error && hasCode(error, "hook_failed", "hooks_need_choice"))) throw error;
    const [sentence, ...rest] = error.message.split("\n\n");
    setOutput(rest.join("\n\n"));
    setNeeded(true);
    throw new Error(sentence, { cause: error });
  };
  const field = (names.length > 0 || needed) && (
    <>
      <Field label={names.length ? `Hooks: ${names.join(", ")}` : "Hooks"}>
        <Select label="Hooks" value={choice} options={options} onChange={setChoice} />
      </Field>
      {output && <HookOutput text={output} />}
    </>
  );
  return { choice, explain, field };
}

/** A hook's verdict is at the end of its output, and a dialog's error and buttons are below that. */
export function HookOutput({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  useEffect(() => {
    box.current?.scrollTo(0, box.current.scrollHeight);
    box.current?.closest("form")?.scrollIntoView({ block: "end" });
  }, [text]);
  return (
    <pre ref={box} class="output" tabIndex={0}>
      {text}
    </pre>
  );
}
