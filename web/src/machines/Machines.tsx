/** The machines in Settings. */

import { call, LOCALLY, PATIENTLY } from "../api/client";
import type { Api } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { noteUse } from "../state/hub";
import { isRemote, pageUrl } from "../state/machine";
import { HubText } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { typing } from "../ui/hooks";
import { LinkDown } from "./LinkState";
import { links, type Link } from "./watch";
import "./machines.css";

const TONES = { up: "good", down: "bad", connecting: "" };

export function Machines() {
  const all = links.value ?? [];
  return (
    <section class="stack tight" aria-label="Machines">
      <div class="row">
        <h2 class="grow">Machines</h2>
        <button onClick={() => openDialog((props) => <AddDialog {...props} />)}>Add a machine…</button>
      </div>
      <p class="muted small">
        Each runs a hub of its own, which this one reaches with your SSH. Its sessions and cards show beside these.
      </p>
      {all.length > 0 && (
        <ul class="list">
          {all.map((link) => (
            <MachineRow key={link.name} link={link} />
          ))}
        </ul>
      )}
    </section>
  );
}

function MachineRow({ link }: { link: Link }) {
  const { name, target, state, version, round_trip, mismatch } = link;
  const delay = state === "up" && round_trip !== null && `${Math.max(1, Math.round(round_trip * 1000))} ms`;
  return (
    <li class="padded stack tight">
      <div class="row">
        <span class="grow">
          <a href={pageUrl("/settings", name)}>
            <strong>{name}</strong>
          </a>{" "}
          <span class={`tag ${TONES[state]}`}>{state}</span>
          <span class="muted small block">
            {[target, version && `bridge ${version}`, delay].filter(Boolean).join(" · ")}
          </span>
        </span>
        <button
          aria-label={`Remove ${name}`}
          onClick={() => openDialog((props) => <RemoveDialog name={name} {...props} />)}
        >
          Remove…
        </button>
      </div>
      {mismatch && (
        <p class="small caution">
          <HubText text={mismatch} />
        </p>
      )}
      <LinkDown link={link} />
    </li>
  );
}

const EMPTY = { name: "", target: "", program: "", data_folder: "" };

function AddDialog({ onClose }: DialogProps) {
  const [given, setGiven] = useDraft("machine", EMPTY);
  const input = (key: keyof typeof EMPTY, placeholder: string, required = false) => (
    <input
      class="mono"
      required={required}
      spellcheck={false}
      autocapitalize="off"
      placeholder={placeholder}
      value={given[key]}
      onInput={typing((text) => setGiven({ ...given, [key]: text }))}
    />
  );
  const add = async () => {
    const body: Api["NewMachine"] = {
      name: given.name.trim(),
      target: given.target.trim(),
      program: given.program.trim() || null,
      data_folder: given.data_folder.trim() || null,
    };
    await call("POST", "machines", body, { ...LOCALLY, ...PATIENTLY });
    clearDrafts("machine");
    if (!isRemote) noteUse("machines");
  };
  return (
    <FormDialog title="Add a machine" action="Connect" onClose={onClose} onSubmit={add}>
      <Field label="Name">{input("name", "build-1", true)}</Field>
      <Field label="SSH target">{input("target", "you@server, or a host of your SSH config", true)}</Field>
      <p class="muted small">
        <HubText text="`ssh TARGET` must work without a question, and bridge must be installed there. Its hub is started if none runs. Nothing is installed, and neither your SSH agent nor any port is forwarded." />
      </p>
      <Fold summary="If bridge is somewhere unusual there" open={!!(given.program || given.data_folder)}>
        <div class="stack">
          <Field label="Its program">{input("program", "~/.local/bin/bridge")}</Field>
          <Field label="Its data folder">{input("data_folder", "The usual one")}</Field>
        </div>
      </Fold>
    </FormDialog>
  );
}

const RemoveDialog = ({ name, onClose }: DialogProps & { name: string }) => (
  <FormDialog
    title={`Remove ${name}?`}
    action="Remove"
    danger
    onClose={onClose}
    onSubmit={() => call("DELETE", `machines/${name}`, undefined, LOCALLY)}
  >
    <p>Its sessions and cards leave this panel. Nothing changes on {name}: its hub and its work go on.</p>
  </FormDialog>
);
