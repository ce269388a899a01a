import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { HubText } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check, Field } from "../ui/fields";
import { typing } from "../ui/hooks";

type Status = Api["ChannelStatus"];

const FIELDS: Record<Status["name"], Record<string, string>> = {
  telegram: { token: "Bot token" },
  whatsapp_cloud: {
    phone_number_id: "Phone number ID",
    access_token: "Access token",
    app_secret: "App secret",
    verify_token: "Verify token",
    port: "Webhook port",
  },
  whatsapp: {},
};

export const HINTS: Record<Status["name"], string> = {
  telegram: "Make a bot by writing `/newbot` to @BotFather, which gives you its token.",
  whatsapp_cloud: "Needs a Meta app, a business number, and a public HTTPS address that leads to the webhook's port.",
  whatsapp: "Links to an account by QR code. Write to yourself, or link a second number.",
};

const isSecret = (name: string) => /token|secret/.test(name);

export function SetupDialog({ channel, onDone, onClose }: DialogProps & { channel: Status; onDone: () => void }) {
  const [plain, setPlain] = useDraft<Record<string, string>>(`chat.${channel.name}`, {});
  const [secrets, setSecrets] = useState<Record<string, string>>({});
  const given = { ...plain, ...secrets };
  const [accepted, setAccepted] = useState(false);
  const [path, fresh] = [`chat/channels/${channel.name}`, channel.state === "off"];
  const fields = channel.source === "config" ? {} : FIELDS[channel.name];
  const save = async () => {
    if (channel.risk && !accepted) throw new Error("Tick the box to go on.");
    const filled = Object.entries(given).filter(([, value]) => value.trim());
    const body = filled.map(([name, value]) => [name, name === "port" ? Number(value) : value.trim()]);
    if (channel.source !== "config") await call("PUT", path, Object.fromEntries(body) as Api["ChannelSetup"]);
    if (channel.risk) await call("PATCH", path, { accept_risk: true } satisfies Api["ChannelChange"]);
    clearDrafts(`chat.${channel.name}`);
    onDone();
  };
  const input = (name: string, label: string) => (
    <Field key={name} label={label}>
      <input
        type={isSecret(name) ? "password" : name === "port" ? "number" : "text"}
        autocomplete="off"
        required={fresh && !["port", "api_url"].includes(name)}
        placeholder={String(channel.settings[name] ?? (fresh ? "" : "Unchanged"))}
        value={given[name] ?? ""}
        onInput={typing((value) =>
          isSecret(name) ? setSecrets({ ...secrets, [name]: value }) : setPlain({ ...plain, [name]: value }),
        )}
      />
    </Field>
  );
  return (
    <FormDialog title={`Set up ${channel.title}`} action="Connect" onClose={onClose} onSubmit={save}>
      <p class="muted">
        <HubText text={HINTS[channel.name]} />
      </p>
      {Object.entries(fields).map(([name, label]) => input(name, label))}
      {Object.keys(fields).length > 0 && input("api_url", "The service's address (optional)")}
      {channel.risk && (
        <>
          <p class="notice warning">{channel.risk}</p>
          <Check value={accepted} onChange={setAccepted}>
            I accept this risk
          </Check>
        </>
      )}
    </FormDialog>
  );
}
