import { useEffect, useId, useState } from "preact/hooks";
import type { Api } from "../api/types";
import type { Given } from "../state/cardDrafts";
import { submitting, typing } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { AnswerButton } from "./AnswerButton";
import type { CardProps } from "./answering";

const NOTHING: Given = { chosen: [], typed: "" };

/** Where only one answer is taken, a choice wins over text that was typed before it. */
const valuesOf = ({ chosen, typed }: Given, multiple: boolean) =>
  [...chosen, typed.trim()].filter(Boolean).slice(0, multiple ? undefined : 1);

export function QuestionCard({ card, answering }: CardProps) {
  const { given = {} } = answering.draft;
  const submit = () => {
    const answers = card.questions.map((question) => valuesOf(given[question.id] ?? NOTHING, question.multiple));
    const open = card.questions.find((question, index) => !answers[index]?.length && !question.default.length);
    if (open) answering.run(() => Promise.reject(new Error(`This still needs an answer: ${open.text}`)));
    else answering.answer({ answer: "allow", answers });
  };
  return (
    <form class="stack" onSubmit={submitting(submit)}>
      {card.questions.map((question) => (
        <Question
          key={question.id}
          question={question}
          given={given[question.id] ?? NOTHING}
          onChange={(now) => answering.enter({ given: { ...given, [question.id]: now } })}
        />
      ))}
      <div class="row card-actions">
        <AnswerButton class="primary">Send answer</AnswerButton>
        <AnswerButton type="button" title="Give no answer" onClick={() => answering.answer({ answer: "deny" })}>
          Skip
        </AnswerButton>
        {card.expires_at !== null && <Countdown until={card.expires_at} questions={card.questions} />}
      </div>
    </form>
  );
}

function Question(props: { question: Api["Question"]; given: Given; onChange: (given: Given) => void }) {
  const { question, given, onChange } = props;
  const group = useId();
  const toggle = (label: string) => {
    if (!question.multiple) return onChange({ ...given, chosen: [label] });
    const others = given.chosen.filter((each) => each !== label);
    onChange({ ...given, chosen: given.chosen.includes(label) ? others : [...others, label] });
  };
  const prompt = question.choices.length ? "Another answer" : "Your answer";
  return (
    <fieldset class="choices">
      <legend>{question.text}</legend>
      {question.context && (
        <div class="framed padded" role="group" aria-label="Context" tabIndex={0}>
          <Markdown text={question.context} />
        </div>
      )}
      {question.choices.map(({ label, description }) => (
        <label key={label} class="choice">
          <input
            type={question.multiple ? "checkbox" : "radio"}
            name={group}
            checked={given.chosen.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label} {question.default.includes(label) && <span class="tag">default</span>}
            {description && <span class="muted small block">{description}</span>}
          </span>
        </label>
      ))}
      {question.free_text && (
        <input
          class={given.chosen.length && !question.multiple ? "muted" : undefined}
          aria-label={prompt}
          placeholder={prompt}
          value={given.typed}
          onInput={typing((typed) => onChange({ chosen: question.multiple ? given.chosen : [], typed }))}
        />
      )}
    </fieldset>
  );
}

function Countdown({ until, questions }: { until: number; questions: Api["Question"][] }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.round(until - now / 1000));
  const left = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  const standing = questions.flatMap((question) => question.default).join(", ");
  return (
    <span class="countdown small" role="timer">
      {standing ? `“${standing}” stands in ${left}` : `The agent goes on in ${left}`}
    </span>
  );
}
