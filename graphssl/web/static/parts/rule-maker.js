// What the present search would do as a rule, and the button that makes it one.
import { useAnswer } from "../hooks.js";
import { html, useState } from "../preact.js";
import { names } from "../state/names.js";
import { keepRule, outbox } from "../state/outbox.js";
import { server } from "../state/server.js";
import { counted, percent, TASKS, whole } from "../words.js";
import { Name } from "./row.js";

const MOST_NAMED = 4;

/** `isNarrowed` says that filters, which a rule does not have, narrow the list beside it. */
export function RuleMaker({ query, first, isNarrowed }) {
  const { task, revisions } = server.use();
  const { all } = names.use();
  const isSaving = outbox.use().pending.some(({ path }) => path === "rule");
  const [{ chosen, isNew }, setChoice] = useState({ chosen: "", isNew: false });
  const isTyped = isNew || !all.length;
  const wanted = isTyped ? chosen.trim() : chosen || first;
  const { answer, error, isCurrent } = useAnswer("rule_preview", { query, name: wanted }, revisions.predictions);
  const name = wanted || (isTyped ? "" : (answer?.name ?? ""));
  const { one } = TASKS[task];
  function submit(event) {
    event.preventDefault();
    keepRule({ query, label: name }, !answer.is_rule);
  }
  // A name may be any text, so the options go by their places.
  const choose = ({ target }) => setChoice({ chosen: all[target.value] ?? "", isNew: target.value === "new" });
  const menu = html`
    <select aria-label=${`The rule's ${one}`} value=${isNew ? "new" : all.indexOf(name)} onChange=${choose}>
      <option value="-1" disabled>Choose a ${one}</option>
      ${all.map((each, at) => html`<option value=${at}>${each}</option>`)}
      <option value="new">A new ${one}…</option>
    </select>`;
  const field = html`
    <input dir="auto" autocomplete="off" aria-label=${`The new ${one}`} placeholder=${`Name a ${one}`} value=${chosen}
      onInput=${({ target }) => setChoice({ chosen: target.value, isNew })} />`;
  const isReady = isCurrent && answer && name && !isSaving && (answer.rows > 0 || answer.is_rule);
  return html`
    <form class="rule-maker" aria-label="This search as a rule" onSubmit=${submit}>
      <div class="inline">As a rule for ${all.length > 0 && menu}${isTyped && field}</div>
      <div class=${isCurrent ? "preview" : "preview outdated"} role="status">
        ${answer ? html`<${Preview} ...${answer} name=${name && answer.name} isNarrowed=${isNarrowed} />` : error?.message}
      </div>
      ${answer?.is_rule && name && html`<a class="badge good" href="#sources">It is a rule</a>`}
      <button class=${answer?.is_rule ? "" : "primary"} disabled=${!isReady}>
        ${answer?.is_rule && name ? "Remove the rule" : "Add the rule"}
      </button>
    </form>`;
}

function Preview({ rows, coverage, tested, right, labels, name, isNarrowed }) {
  const others = labels.filter(([each]) => each !== name);
  const other = ([each, count]) => html`<span><${Name} name=${each} /> (${whole(count)})</span>`;
  let agreement = html`${whole(tested)} of which ${tested === 1 ? "has" : "have"} a label`;
  if (name) agreement = html`and agrees with <b>${whole(right)} of ${counted(tested, "label")}</b> there`;
  return html`
    <p>
      ${isNarrowed ? "Without the filters, it" : "It"} covers <b>${counted(rows, "row")}</b> (${percent(coverage)})${
        rows > 0 && html`, ${tested ? agreement : "and no label there can test it yet"}`
      }.
    </p>
    ${
      others.length > 0 &&
      html`<small class="names">${name ? "Other labels:" : "Labels:"}${others.slice(0, MOST_NAMED).map(other)}${others.length > MOST_NAMED && "…"}</small>`
    }`;
}
