import { Folder, Gauge, GitBranch, SlidersHorizontal, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, PATIENTLY } from "../api/client";
import type { Mode, Session } from "../api/types";
import { coolingDown, isTooEarly } from "../cards/cooldown";
import { PromptBox } from "../prompt/PromptBox";
import { draftOf } from "../session/drafts";
import { ModeLine } from "../session/ModeSwitch";
import { sendDraft } from "../session/slash";
import { openDialog } from "../shell/dialogs";
import { budgetText } from "../spending/budget";
import type { StartLimits } from "../spending/dialogs";
import { openStartLimits } from "../spending/open";
import { create } from "../state/actions";
import { useDraft } from "../state/drafts";
import { about, hostTitle, keep, recentFolders } from "../state/hub";
import { machineViews } from "../state/others";
import { go, sessionPath } from "../state/router";
import { stored } from "../state/stored";
import { reportFailure } from "../state/toasts";
import { IconButton, Problem } from "../ui/basics";
import { DemoPrompts } from "../ui/DemoPrompts";
import { Check, hostOptions, modeChoices, Select } from "../ui/fields";
import { lastName, MODE_LABELS, withTilde } from "../ui/format";
import { useTask } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { AgentInput, choiceOf, EffortSelect, ModelInput, orNulls, type ModelChoice } from "../ui/modelFields";
import { foldOf } from "../ui/modes";
import type { Start } from "./start";

const StartPicker = lazy(async () => (await import("./StartPicker")).StartPicker);
const FolderPicker = lazy(async () => (await import("./FolderPicker")).FolderPicker);

interface Choices extends Partial<ModelChoice> {
  cwd: string;
  host: string;
  mode: Mode | null;
  /** The hub's default when `mode` was chosen. A new default outranks an older choice. */
  defaultThen?: Mode;
  worktree: boolean;
  routed?: boolean;
}

const NO_LIMITS: StartLimits = { budget: null, refuse_cards: false };

const last = stored<Choices>("new-session", { cwd: "", host: "", model: "", mode: null, worktree: false });
const choose = (change: Partial<Choices>) => (last.value = { ...last.value, ...change });

export function NewSession({ heading }: { heading: string }) {
  const draft = draftOf("new");
  const task = useTask();
  const hosts = hostOptions();
  const { worktree, routed = false, defaultThen = "ask" } = last.value;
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

  // A branch's name means nothing in another project.
  const [chosen, setChosen] = useDraft<(Start & { cwd: string }) | null>("new.start", null);
  const from = chosen?.cwd === cwd ? chosen : null;

  const [limits, setLimits] = useDraft("new.limits", NO_LIMITS);
  const limitsText = [budgetText(limits.budget), limits.refuse_cards && "refuses cards"].filter(Boolean).join(", ");
  const pickLimits = () => openStartLimits({ value: limits, onChange: setLimits });

  const startIn = async (folder: string) => {
    const text = draft.text.value;
    const request = { host, cwd: folder, mode, worktree: worktree || !!from, routed, ...orNulls(choice), ...limits };
    // Another branch can have other commands.
    if (!from && /^\s*\//.test(text))
      await call("POST", "commands/check", { host, cwd: folder, mode, text }, { repeatable: true });
    const isTopic = from?.kind === "topic";
    const { id } = isTopic
      ? keep(
          await call<Session>(
            "POST",
            "github/sessions",
            { ...request, topic: from.name, text: text.trim() || null },
            PATIENTLY,
          ),
        )
      : await create({ ...request, base: from?.name });
    // The hub has sent the text along with the topic.
    if (isTopic && draft.text.value === text) draft.type("");
    // From here on the text is the new session's draft, so a failed send makes no second session.
    const own = draftOf(id);
    await draft.handTo(own);
    setChosen(null);
    setLimits(NO_LIMITS);
    // Full access is chosen anew each time.
    if (mode === "full") chooseMode(defaultMode);
    go(sessionPath(id));
    if (!own.isEmpty) reportFailure(sendDraft(id));
  };
  const pickStart = (cwd: string) =>
    openDialog((props) => <StartPicker cwd={cwd} onChoose={(start) => setChosen({ ...start, cwd })} {...props} />);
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
  const views = machineViews.value;
  const start = (folder: string) => task.run(() => startIn(folder));
  return (
    <section class="stack tight new-session">
      <h1>{heading}</h1>
      <DemoPrompts />
      <PromptBox
        draft={draft}
        to={{ cwd: cwd ?? "", host }}
        label="What should the agent do?"
        placeholder={
          from?.kind === "topic"
            ? `The agent gets ${from.name}. Add your own words, if any`
            : routed
              ? "Say what you want"
              : "What should the agent do?"
        }
        onSubmit={() => (cwd ? start(cwd) : pickFolder(start))}
      >
        {views && <views.MachineButton />}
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
        <Select label="Mode" value={mode} onChange={chooseMode} options={modeChoices()} />
        <div class="row start-options">
          <Check value={routed} onChange={(routed) => choose({ routed })}>
            Routed
          </Check>
          {from ? (
            <span class="chip" title={from.title ?? from.name}>
              <GitBranch />
              <span class="cut">
                From {from.name} {from.title}
              </span>
              <IconButton icon={X} label="Start from the present files" onClick={() => setChosen(null)} />
            </span>
          ) : (
            <>
              <Check value={worktree} onChange={(worktree) => choose({ worktree })}>
                Worktree
              </Check>
              <IconButton
                icon={GitBranch}
                label="Start from a branch, an issue or a pull request"
                onClick={() => (cwd ? pickStart(cwd) : pickFolder(pickStart))}
              />
            </>
          )}
          {limitsText ? (
            <button type="button" class="chip" title="Limits" onClick={pickLimits}>
              <Gauge /> <span class="cut">{limitsText}</span>
            </button>
          ) : (
            <IconButton icon={Gauge} label="Limits" onClick={pickLimits} />
          )}
          <button
            class="primary"
            aria-busy={task.busy}
            aria-disabled={coolingDown.value}
            // A card above may just have gone, and brought this under the finger.
            onClick={(event) => isTooEarly() && event.preventDefault()}
          >
            Start
          </button>
        </div>
      </PromptBox>
      <Problem text={task.problem} />
      <ModeLine {...foldOf(mode)} sandboxed={about.value?.sandbox.available ?? false} />
      {(worktree || from) && (
        <p class="muted small">
          The agent works on a branch in a folder of its own. You merge its work when it is ready.
        </p>
      )}
      {routed && (
        <p class="muted small">
          {hostTitle(host)} picks who does each request: itself, or a worker on any ready host, in no higher mode.{" "}
          <a href="/settings#routing">Routing settings</a>
        </p>
      )}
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
