// The map beside a list of rows. A search, filters or a region narrow both.
import { useAnswer } from "../hooks.js";
import { Dialog } from "../parts/dialog.js";
import { RowMap } from "../parts/map.js";
import { isSet } from "../parts/map-drawing.js";
import { Picker } from "../parts/picker.js";
import { RowLine } from "../parts/row.js";
import { RuleMaker } from "../parts/rule-maker.js";
import { Busy, Empty, Failed } from "../parts/states.js";
import { html, useEffect, useMemo, useState } from "../preact.js";
import { names } from "../state/names.js";
import { giveLabels } from "../state/outbox.js";
import { decoded, server } from "../state/server.js";
import { counted, TASKS, whole } from "../words.js";

const PAGE = 30;
const MOST_SELECTED = 50_000;
const NO_FILTER = { text: "", name: "", state: "", source: "", region: null };
const STATES = { "": "All rows", unlabelled: "Without a label", labelled: "With a label", skipped: "Skipped" };
const ORDERS = { table: "In table order", doubt: "Least sure first", confidence: "Surest first" };

export function ExploreView({ parameters }) {
  const { revisions, rows: rowCount, edition, task, audit } = server.use();
  const linked = ["text", "name", "state", "source"].map((key) => [key, parameters.get(key) ?? ""]);
  const [filter, setFilter] = useState({ ...NO_FILTER, ...Object.fromEntries(linked) });
  const { text, ...others } = filter;
  const [order, setOrder] = useState("table");
  const [start, setStart] = useState(0);
  const [selected, setSelected] = useState(new Set());
  const [isRegionNew, setRegionNew] = useState(false);
  const { answer, error, isCurrent } = useAnswer(
    "search",
    { ...filter, order, start, count: PAGE },
    revisions.predictions,
  );
  const matches = useMemo(() => (answer?.matches ? decoded(answer.matches) : null), [answer?.matches]);

  function selectAll() {
    const rows = new Set();
    for (let row = 0; row < rowCount; row++) if (!matches || isSet(matches, row)) rows.add(row);
    setSelected(rows);
  }
  function narrow(change) {
    setFilter({ ...filter, ...change });
    setStart(0);
    // Rows that are no longer shown must not be labelled unseen.
    setSelected(new Set());
    setRegionNew(Boolean(change.region));
  }
  useEffect(() => setSelected(new Set()), [edition]);
  useEffect(() => {
    if (!(isRegionNew && isCurrent && answer)) return;
    setRegionNew(false);
    if (answer.count <= MOST_SELECTED) selectAll();
  });
  function toggle(row) {
    const rows = new Set(selected);
    if (!rows.delete(row)) rows.add(row);
    setSelected(rows);
  }
  const line = (card) => html`
    <li key=${card.row}>
      <input type="checkbox" aria-label=${`Select row ${card.name}`} checked=${selected.has(card.row)} onChange=${() => toggle(card.row)} />
      <${RowLine} card=${card} />
    </li>`;
  let list = error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Finding rows" />`;
  if (answer?.count === 0)
    list = html`<${Empty} title="No row matches"><p>${answer.hint ?? "Try fewer words, or clear the filters."}</p><//>`;
  else if (answer) list = html`<ul class="results" key=${start}>${answer.cards.map(line)}</ul>`;
  return html`
    <div class="explore">
      <div class="stack above">
        <${Filters} filter=${filter} order=${order} onChange=${narrow} onOrder=${setOrder} />
        ${
          text.trim() &&
          task !== "numbers" &&
          html`<${RuleMaker} query=${text.trim()} first=${parameters.get("rule") ?? filter.name} isNarrowed=${Object.values(others).some(Boolean)} />`
        }
      </div>
      <section class="panel map-panel" aria-label="Map">
        <${RowMap} matches=${matches} region=${filter.region} onRegion=${(region) => narrow({ region })} />
      </section>
      <section class="panel list-panel" aria-label="Rows">
        <header>
          <h2 aria-live="polite">${answer && counted(answer.count, "row")}</h2>
          <${Selection} selected=${selected} count=${isCurrent ? answer?.count : 0} onAll=${selectAll} onClear=${() => setSelected(new Set())} />
        </header>
        ${audit.waiting > 0 && (text.trim() || filter.source) && html`<small>Rows that wait for their audit label are left out.</small>`}
        ${list}
        ${
          (answer?.count > PAGE || start > 0) &&
          html`
          <footer>
            <button disabled=${!start} onClick=${() => setStart(start - PAGE)}>Previous</button>
            <small>${whole(start + 1)} to ${whole(start + (answer?.cards.length ?? 0))}</small>
            <button disabled=${!(start + PAGE < answer?.count)} onClick=${() => setStart(start + PAGE)}>Next</button>
          </footer>`
        }
      </section>
    </div>`;
}

function Filters({ filter, order, onChange, onOrder }) {
  const { all } = names.use();
  const { one } = TASKS[server.use().task];
  const menu = (title, value, options, choose) => html`
    <select aria-label=${title} value=${value} onChange=${(event) => choose(event.target.value)}>
      ${options.map(([key, text]) => html`<option value=${key}>${text}</option>`)}
    </select>`;
  const byName = [["", `Any ${one}`], ...all.map((name) => [name, name])];
  return html`
    <div class="filters" role="search">
      <input type="search" dir="auto" aria-label="Search" placeholder=${'Search for words, "a phrase", or column>5'}
        value=${filter.text} onInput=${(event) => onChange({ text: event.target.value })} />
      ${all.length > 0 && menu(`Labelled or predicted ${one}`, filter.name, byName, (name) => onChange({ name }))}
      ${filter.source && html`<button title="Drop this filter" onClick=${() => onChange({ source: "" })}><span>Votes of <bdi>${filter.source}</bdi></span> ×</button>`}
      ${menu("Which rows", filter.state, Object.entries(STATES), (state) => onChange({ state }))}
      ${menu("Order", order, Object.entries(ORDERS), onOrder)}
      <button disabled=${!Object.values(filter).some(Boolean)} onClick=${() => onChange(NO_FILTER)}>Clear</button>
    </div>`;
}

function Selection({ selected, count, onAll, onClear }) {
  const [isOpen, setOpen] = useState(false);
  if (!selected.size) {
    if (count > MOST_SELECTED) return html`<small>Narrow them to ${whole(MOST_SELECTED)} to select all</small>`;
    return count > 0 && html`<button onClick=${onAll}>Select all</button>`;
  }
  function finish() {
    setOpen(false);
    onClear();
  }
  return html`
    <button class="quiet" onClick=${onClear}>Deselect</button>
    <button class="primary" onClick=${() => setOpen(true)}>Label ${counted(selected.size, "row")}</button>
    ${isOpen && html`<${LabelTogether} rows=${[...selected]} onClose=${() => setOpen(false)} onDone=${finish} />`}`;
}

function LabelTogether({ rows, onClose, onDone }) {
  const { answer, error } = useAnswer("selection", { rows });
  const [replaces, setReplaces] = useState(false);
  if (!answer) {
    const state = error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Checking the rows" />`;
    return html`<${Dialog} title="Label rows" onClose=${onClose}>${state}<//>`;
  }
  const chosen = replaces ? [...answer.unlabelled, ...answer.labelled] : answer.unlabelled;
  function label(value) {
    giveLabels({ rows: chosen, edition: answer.edition, labels: [value], why: "selected" });
    onDone();
  }
  return html`
    <${Dialog} title=${`Label ${counted(chosen.length, "row")}`} onClose=${onClose}>
      <div class="stack">
        <p class="hint">The model trusts each of these labels, so give one only if it fits every row.</p>
        ${
          answer.labelled.length > 0 &&
          html`
          <label class="inline">
            <input type="checkbox" checked=${replaces} onChange=${() => setReplaces(!replaces)} />
            Also change the ${counted(answer.labelled.length, "row")} that already had a label
          </label>`
        }
        ${answer.audited > 0 && html`<p class="hint">Left out: ${counted(answer.audited, "row")} of the audit, to be labelled one by one.</p>`}
        ${chosen.length > 0 && html`<${Picker} onPick=${label} />`}
      </div>
    <//>`;
}
