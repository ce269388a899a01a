import { useEffect } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { FolderPicker } from "../home/FolderPicker";
import { openDialog } from "../shell/dialogs";
import { about, hostTitle } from "../state/hub";
import { reportFailure } from "../state/toasts";
import { Empty, Exact, Page, Problem } from "../ui/basics";
import { Field, hostOptions, Select } from "../ui/fields";
import { withTilde } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Channel } from "./Channel";

const POLL_MS = 2000;

export const ChatPage = () => (
  <Page title="Chat" lead="Ask about a project from your phone. A channel is read-only unless you raise it here.">
    {about.value?.demo ? (
      <Empty>
        The demo has no chat. Start the hub without <code>--demo</code> to set up a channel.
      </Empty>
    ) : (
      <Channels />
    )}
  </Page>
);

function Channels() {
  const { data, problem, reload } = useLoaded<Api["ChatStatus"]>("chat");
  useEffect(() => {
    // A channel's health is not in the event stream.
    const timer = setInterval(() => document.hidden || reload(), POLL_MS);
    return () => clearInterval(timer);
  }, [reload]);
  return (
    <>
      <Problem text={problem} />
      {data && <Defaults chat={data} onChanged={reload} />}
      {data?.channels.map((channel) => (
        <Channel key={channel.name} channel={channel} onChanged={reload} />
      ))}
    </>
  );
}

function Defaults({ chat, onChanged }: { chat: Api["ChatStatus"]; onChanged: () => void }) {
  const set = (change: Api["ChatDefaults"]) => {
    const body = { host: chat.host, cwd: chat.cwd, projects: chat.named_projects, ...change };
    reportFailure(call("PUT", "chat/defaults", body).then(onChanged));
  };
  const pick = () =>
    openDialog((props) => <FolderPicker start={chat.cwd ?? "~"} onChoose={(cwd) => set({ cwd })} {...props} />);
  const picked = chat.channels.flatMap(({ title, owners }) =>
    owners.filter((owner) => owner.host ?? owner.cwd).map((owner) => ({ title, owner })),
  );
  return (
    <section class="box stack tight">
      <h2>Where a chat starts</h2>
      <div class="row">
        <Field label="Host">
          <Select
            label="Host"
            value={chat.host ?? ""}
            onChange={(host) => set({ host: host || null })}
            options={chat.host ? hostOptions() : [["", "Choose a host"], ...hostOptions()]}
          />
        </Field>
        <Field label="Project">
          <button
            class="cut"
            aria-label={`Project: ${chat.cwd ? withTilde(chat.cwd) : "Choose a folder"}`}
            onClick={pick}
          >
            {chat.cwd ? withTilde(chat.cwd) : "Choose a folder"}
          </button>
        </Field>
      </div>
      {picked.length > 0 && (
        <div class="notice">
          <div class="grow">
            {picked.map(({ title, owner }) => (
              <p key={title + owner.id}>
                On {title}, <Exact text={owner.name || owner.id} /> picked{" "}
                {[owner.cwd && withTilde(owner.cwd), owner.host && hostTitle(owner.host)].filter(Boolean).join(" and ")}{" "}
                instead.
              </p>
            ))}
          </div>
          <button onClick={() => set({})}>Use the above</button>
        </div>
      )}
      <p class="muted small">
        A conversation that has begun stays where it is until <code>/new</code>. <code>/project</code> switches among
        the folders of your sessions. A chat may fetch from{" "}
        {chat.domains.length ? <code>{chat.domains.join(", ")}</code> : "no web site"}; <code>chat.domains</code> in
        config.toml sets that.
      </p>
    </section>
  );
}
