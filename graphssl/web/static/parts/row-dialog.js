// One row with its label, the reasons for its prediction, its neighbours and its history.
import { useAnswer } from "../hooks.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { giveLabels } from "../state/outbox.js";
import { basis } from "../state/queue.js";
import { server } from "../state/server.js";
import { labelText, percent } from "../words.js";
import { Dialog } from "./dialog.js";
import { Picker } from "./picker.js";
import { Listed, opened, openRow, RowInFull, RowLine, Status } from "./row.js";
import { Busy, Failed, Problem } from "./states.js";

export function RowDialog() {
  const { row, why } = opened.use();
  server.use();
  useLayoutEffect(() => openRow(null), [basis()]);
  return row !== null && html`<${OpenRow} key=${row} row=${row} why=${why} />`;
}

function OpenRow({ row, why }) {
  const { revisions, task } = server.use();
  const [revision] = useState(revisions.predictions);
  const { answer, error } = useAnswer("row", { row }, revision);
  const close = () => openRow(null);
  if (!answer) {
    const state = error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Opening the row" />`;
    return html`<${Dialog} title="Row" isWide onClose=${close}>${state}<//>`;
  }
  const { card, neighbors, history } = answer;
  function label(value) {
    giveLabels({ cards: [card], labels: [value], why: why ?? (card.is_audited ? "audit" : "chosen") });
    close();
  }
  return html`
    <${Dialog} title=${`Row \u2068${card.name}\u2069`} isWide onClose=${close}>
      <div class="halves">
        <div class="stack">
          <${RowInFull} card=${card} />
          <p class="spread">
            <${Status} card=${card} />
            ${card.label !== null && html`<button class="link" onClick=${() => label(null)}>Remove the label</button>`}
          </p>
          ${task && html`<${Picker} guess=${card.guess} label=${card.label} onPick=${label} />`}
          ${history.length > 0 && html`<${History} entries=${history} />`}
        </div>
        <div class="stack">
          ${card.guess && html`<${Explanation} row=${row} />`}
          <${Neighbors} cards=${neighbors} isHidden=${card.is_audited && card.label === null} />
        </div>
      </div>
    <//>`;
}

function Explanation({ row }) {
  const { answer, error } = useAnswer("explain", { row });
  const line = ({ card, influence }) =>
    html`<${RowLine} card=${card} note=${`${percent(influence)} of the evidence`} />`;
  return html`
    <h3>Why this prediction</h3>
    <${Problem} error=${error} />
    ${!(answer || error) && html`<progress aria-label="Working it out" />`}
    ${answer?.columns.length > 0 && html`<p>The columns that speak most for it: <${Listed} items=${answer.columns} />.</p>`}
    ${answer && html`<div class="lines">${answer.labels.map(line)}</div>`}
    ${answer?.labels.length === 0 && html`<p class="hint">No single label supports it. ${server.get().sources > 0 && "The votes in this row and in similar ones count too."}</p>`}`;
}

function Neighbors({ cards, isHidden }) {
  let content = html`<div class="lines">${cards?.map((card) => html`<${RowLine} card=${card} />`)}</div>`;
  if (!cards?.length) content = html`<p class="hint">${cards ? "It has none." : "The graph is still being built."}</p>`;
  if (isHidden) content = html`<p class="hint">They stay hidden until you have labelled this row of the audit.</p>`;
  return html`<h3>Neighbours</h3>${content}`;
}

function History({ entries }) {
  const entry = ({ label, by, time, why, undone }) => html`
    <li class=${undone ? "undone" : ""}>
      <bdi>${label === null ? "removed" : labelText(label)}</bdi>
      <small> <bdi>${by}</bdi> · ${new Date(time).toLocaleString()} · ${why}${undone && " · undone"}</small>
    </li>`;
  return html`<h3>History</h3><ul class="history">${entries.map(entry)}</ul>`;
}
