import { useState } from "preact/hooks";
import { token } from "../api/client";
import { Problem } from "../ui/basics";
import { Field } from "../ui/fields";
import { submitting, typing } from "../ui/hooks";
import { Brand } from "./Sidebar";

export function SignIn() {
  const [given, setGiven] = useState("");
  const signIn = () => (token.value = encodeURIComponent(given.trim().replace(/^.*#token=/, "")));
  return (
    <main class="sign-in">
      <form class="box stack" onSubmit={submitting(signIn)}>
        <Brand />
        <h1>Sign in</h1>
        <p class="muted">
          Open the link that <code>bridge serve</code> printed, or paste it here.
        </p>
        <Field label="Link or token">
          <input required type="password" autocomplete="current-password" value={given} onInput={typing(setGiven)} />
        </Field>
        <Problem text={token.value && "The hub does not accept that token."} />
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
