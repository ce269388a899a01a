import { useEffect, useId, useState } from "preact/hooks";
import type { Api } from "../api/types";
import { submitting, typing } from "../ui/hooks";
import type { CardProps } from "./answering";

interface Given {
  chosen: string[];
  typed: string;
}

const NOTHING: Given = { chosen: [], typed: "" };
const valuesOf = ({ chosen, typed }: Given) => [...chosen, typed.trim()].filter(Boolean);

export function QuestionCard({ card, answering }: CardProps) {
  const [given, setGiven] = useState<Record<string, Given>>({});
  const submit = () => {
    const answers = card.questions.map((question) => valuesOf(given[question.id] ?? NOTHING));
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
          onChange={(now) => setGiven({ ...given, [question.id]: now })}
        />
      ))}
      <div class="row card-actions">
        <button class="primary" title="Send this answer">
          Allow
        </button>
        <button type="button" title="Give no answer" onClick={() => answering.answer({ answer: "deny" })}>
          Deny
        </button>
        <span class="muted small">Allow sends your answer.</span>
        {card.expires_at !== null && <Countdown until={card.expires_at} questions={card.questions} />}
      </div>
    </form>
  );
}

function Question(props: { question: Api["Question"]; given: Given; onChange: (given: Given) => void }) {
  const { question, given, onChange } = props;
  const group = useId();
  const toggle = (label: string) => {
    if (!question.multiple) return onChange({ chosen: [label], typed: "" });
    const others = given.chosen.filter((each) => each !== label);
    onChange({ ...given, chosen: given.chosen.includes(label) ? others : [...others, label] });
  };
  const prompt = question.choices.length ? "Another answer" : "Your answer";
  return (
    <fieldset class="choices">
      <legend>{question.text}</legend>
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
