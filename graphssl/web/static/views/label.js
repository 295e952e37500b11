import { useRequest } from "../hooks.js";
import { Labeller } from "../parts/labeller.js";
import { RenameDialog } from "../parts/rename-dialog.js";
import { Name } from "../parts/row.js";
import { Empty, Problem } from "../parts/states.js";
import { html, useState } from "../preact.js";
import { names } from "../state/names.js";
import { suggestedQueue } from "../state/queue.js";
import { server } from "../state/server.js";
import { counted, quoted, TASKS, whole } from "../words.js";
import { Find, SearchState } from "./find.js";
import { Grid } from "./grid.js";
import { Estimate } from "./progress.js";

const MODES = { label: "One at a time", grid: "Many at once", find: "Search for one" };

export function LabelView({ route }) {
  const { task, audit, labelled } = server.use();
  const mode = route in MODES && task !== "numbers" ? route : "label";
  const link = ([hash, title]) => html`<a href=${`#${hash}`} aria-current=${String(hash === mode)}>${title}</a>`;
  return html`
    <div class="with-aside">
      <div class="stack">
        ${labelled === 0 && html`<${TaskChoice} />`}
        ${task !== "numbers" && html`<nav class="segments" aria-label="How to label">${Object.entries(MODES).map(link)}</nav>`}
        ${audit.rows > 0 && mode !== "find" && html`<${AuditNote} />`}
        <${{ label: OneAtATime, grid: Grid, find: Find }[mode]} />
      </div>
      <aside class="stack">
        ${mode === "find" ? html`<${SearchState} />` : html`<div class="panel"><${Estimate} /></div>`}
        ${task !== "numbers" && html`<${NameList} />`}
      </aside>
    </div>`;
}

const AuditNote = () => html`
  <p class="note">There is <a href="#sign-off">an audit</a>. If more labels change a row's prediction, that row cannot be
    accepted until you audit more rows.</p>`;

const OneAtATime = () => html`
  <${Labeller} queue=${suggestedQueue}>
    <${Empty} title="No row is left to label">
      <p>${server.use().skipped > 0 && html`You skipped <a href="#explore?state=skipped">some rows</a>. `}
        You can <a href="#review">review the labels</a> or <a href="#sign-off">export them</a>.</p>
    <//>
  <//>`;

/** Until the first label, the user may say what kind of labels the rows get. */
function TaskChoice() {
  const { task, target, is_task_open } = server.use();
  const request = useRequest("task");
  const option = (name, title) => html`
    <button aria-pressed=${String(task === name)} onClick=${() => request.run({ task: name })}>${title}</button>`;
  return (
    is_task_open &&
    html`
    <div class="task-choice" role="group" aria-label="The kind of label">
      <span>No row has a label in ${quoted(target)} yet. Each will get</span>
      <span class="segments">${option("classes", "one class")}${option("tags", "any tags")}${option("numbers", "a number")}</span>
      <${Problem} error=${request.error} />
    </div>`
  );
}

function NameList() {
  const { task, names: counts } = server.use();
  const { all } = names.use();
  const [renamed, setRenamed] = useState(null);
  const labels = new Map(counts.map((each) => [each.name, each.labels]));
  const line = (name) => html`
    <li key=${name}>
      <button title="Rename or merge" onClick=${() => setRenamed(name)}>
        <${Name} name=${name} /><small>${whole(labels.get(name) ?? 0)}</small>
      </button>
    </li>`;
  return (
    all.length > 0 &&
    html`
    <div class="panel name-list">
      <h2>${counted(all.length, TASKS[task].one, TASKS[task].many)}</h2>
      <p class="hint">Choose one to rename or merge it.</p>
      <ul>${all.map(line)}</ul>
      ${renamed !== null && html`<${RenameDialog} old=${renamed} onClose=${() => setRenamed(null)} />`}
    </div>`
  );
}
