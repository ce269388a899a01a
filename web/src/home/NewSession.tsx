import { Folder, SlidersHorizontal } from "lucide-preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Mode } from "../api/types";
import { coolingDown, isTooEarly } from "../cards/cooldown";
import { PromptBox } from "../prompt/PromptBox";
import { draftOf } from "../session/drafts";
import { ModeLine } from "../session/ModeSwitch";
import { sendDraft } from "../session/slash";
import { openDialog } from "../shell/dialogs";
import { create } from "../state/actions";
import { about, recentFolders } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { stored } from "../state/stored";
import { reportFailure } from "../state/toasts";
import { IconButton, Problem } from "../ui/basics";
import { DemoPrompts } from "../ui/DemoPrompts";
import { Check, hostOptions, modeOptions, Select } from "../ui/fields";
import { lastName, MODE_LABELS, withTilde } from "../ui/format";
import { useTask } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { AgentInput, choiceOf, EffortSelect, ModelInput, orNulls, type ModelChoice } from "../ui/modelFields";

const FolderPicker = lazy(async () => (await import("./FolderPicker")).FolderPicker);

interface Choices extends Partial<ModelChoice> {
  cwd: string;
  host: string;
  mode: Mode | null;
  /** The hub's default when `mode` was chosen. A new default outranks an older choice. */
  defaultThen?: Mode;
  worktree: boolean;
}

const last = stored<Choices>("new-session", { cwd: "", host: "", model: "", mode: null, worktree: false });
const choose = (change: Partial<Choices>) => (last.value = { ...last.value, ...change });

export function NewSession({ heading }: { heading: string }) {
  const draft = draftOf("new");
  const task = useTask();
  const hosts = hostOptions();
  const { worktree, defaultThen = "ask" } = last.value;
  const choice = choiceOf(last.value);
  const { model, effort, agent } = choice;
  // What is chosen stays on show.
  const [more, setMore] = useState(false);
  const showsMore = more || !!effort || !!agent;
  const defaultMode = about.value?.default_mode ?? "ask";
  const mode = (defaultThen === defaultMode && last.value.mode) || defaultMode;
  const chooseMode = (mode: Mode) => choose({ mode, defaultThen: defaultMode });
  const recommended = last.value.mode === null && about.value?.recommended_mode;
  const host = new Map(hosts).has(last.value.host) ? last.value.host : (hosts[0]?.[0] ?? "");
  const cwd = last.value.cwd || recentFolders.value[0];

  const startIn = async (folder: string) => {
    const text = draft.text.value;
    if (/^\s*\//.test(text))
      await call("POST", "commands/check", { host, cwd: folder, mode, text }, { repeatable: true });
    const { id } = await create({ host, cwd: folder, mode, worktree, ...orNulls(choice) });
    // From here on the text is the new session's draft, so a failed send makes no second session.
    const own = draftOf(id);
    await draft.handTo(own);
    // Full access is chosen anew each time.
    if (mode === "full") chooseMode(defaultMode);
    go(sessionPath(id));
    if (!own.isEmpty) reportFailure(sendDraft(id));
  };
  const pickFolder = (then?: (folder: string) => void) => {
    const onChoose = (folder: string) => {
      choose({ cwd: folder });
      then?.(folder);
    };
    openDialog((props) => <FolderPicker start={cwd ?? "~"} onChoose={onChoose} {...props} />);
  };
  const chooseMore = (change: Partial<Choices>) => {
    setMore(true);
    choose(change);
  };
  const showMore = () => {
    setMore(true);
    requestAnimationFrame(() => document.querySelector<HTMLElement>(".new-session [aria-label=Effort]")?.focus());
  };
  const start = (folder: string) => task.run(() => startIn(folder));
  return (
    <section class="stack tight new-session">
      <h1>{heading}</h1>
      <DemoPrompts />
      <PromptBox
        draft={draft}
        to={{ cwd: cwd ?? "", host }}
        label="What should the agent do?"
        placeholder="What should the agent do?"
        onSubmit={() => (cwd ? start(cwd) : pickFolder(start))}
      >
        <button type="button" class="folder" title={cwd && withTilde(cwd)} onClick={() => pickFolder()}>
          <Folder /> <span class="unseen">Folder: </span>
          <span class="cut">{cwd ? lastName(withTilde(cwd)) : "Choose a folder"}</span>
        </button>
        <Select label="Host" value={host} onChange={(host) => choose({ host, model: "", agent: "" })} options={hosts} />
        <ModelInput host={host} value={model} onChange={(model) => choose({ model })} />
        {showsMore ? (
          <>
            <EffortSelect host={host} model={model} value={effort} onChange={(effort) => chooseMore({ effort })} />
            <AgentInput host={host} cwd={cwd} value={agent} onChange={(agent) => chooseMore({ agent })} />
          </>
        ) : (
          <IconButton icon={SlidersHorizontal} label="Effort and agent" onClick={showMore} />
        )}
        <Select label="Mode" value={mode} onChange={chooseMode} options={modeOptions} />
        <Check value={worktree} onChange={(worktree) => choose({ worktree })}>
          Worktree
        </Check>
        <span class="grow" />
        <button
          class="primary"
          aria-busy={task.busy}
          aria-disabled={coolingDown.value}
          // A card above may just have gone, and brought this under the finger.
          onClick={(event) => isTooEarly() && event.preventDefault()}
        >
          Start
        </button>
      </PromptBox>
      <Problem text={task.problem} />
      <ModeLine mode={mode} sandboxed={about.value?.sandbox.available ?? false} />
      {recommended && (
        <p class="muted small">
          Recommended: {MODE_LABELS[recommended]}. The agent edits, installs and tests inside the sandbox, and asks only
          to go beyond it.{" "}
          <button type="button" class="inline" onClick={() => chooseMode(recommended)}>
            Use {MODE_LABELS[recommended]}
          </button>
        </p>
      )}
    </section>
  );
}
