// The audit, the choice of a precision, and the exports.
import { useAnswer, useRequest } from "../hooks.js";
import { Chart } from "../parts/chart.js";
import { Labeller } from "../parts/labeller.js";
import { Busy, NoModel, Problem } from "../parts/states.js";
import { html, useState } from "../preact.js";
import { outbox } from "../state/outbox.js";
import { auditQueue } from "../state/queue.js";
import { server } from "../state/server.js";
import { recall, remember } from "../state/storage.js";
import { counted, percent, whole } from "../words.js";
import { Estimate } from "./progress.js";

const LOWEST_PRECISION = 50;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON Lines", json: "Label Studio" };

export function SignOffView({ route }) {
  const { audit, has_model, task } = server.use();
  const [{ precision, tolerance }, setChoice] = useState(() => recall("goal") ?? { precision: 95, tolerance: "" });
  function choose(change) {
    remember("goal", { precision, tolerance, ...change });
    setChoice({ precision, tolerance, ...change });
  }
  if (route === "audit" && audit.waiting) return html`<${Audit} />`;
  const isAudited = has_model && audit.rows > audit.waiting;
  const isStated = isAudited && (task !== "numbers" || Number(tolerance) > 0);
  const goal = isStated
    ? { precision: precision / 100, tolerance: task === "numbers" ? Number(tolerance) : null }
    : null;
  return html`
    <div class="stack narrow">
      <section class="panel stack">
        <h2><span class="step">1</span>Audit the model</h2>
        ${has_model ? html`<${AuditStep} />` : html`<${NoModel} />`}
      </section>
      <section class="panel stack">
        <h2><span class="step">2</span>Choose a precision</h2>
        ${!isAudited && html`<p class="hint">After an audit, you can see here how many predictions you can accept without checking them.</p>`}
        ${
          isAudited &&
          task === "numbers" &&
          html`
          <label class="inline">A prediction counts as right if it is off by at most
            <input type="number" min="0" step="any" value=${tolerance} onInput=${(event) => choose({ tolerance: event.target.value })} />
          </label>`
        }
        ${
          goal &&
          html`
          <label>At least <b>${precision}%</b> of the accepted rows must be right
            <input type="range" min=${LOWEST_PRECISION} max="99.5" step="0.5" value=${precision}
              onInput=${(event) => choose({ precision: Number(event.target.value) })} />
          </label>
          <${Accepted} goal=${goal} />`
        }
      </section>
      <${ExportStep} goal=${goal} />
    </div>`;
}

function Audit() {
  const { audit } = server.use();
  const done = audit.rows - audit.waiting;
  return html`
    <div class="stack narrow">
      <div class="spread">
        <div><h2>Audit: ${whole(done)} of ${counted(audit.rows, "row")}</h2>
          <p class="hint">The predictions are hidden, so that they cannot sway you.</p></div>
        <a class="button" href="#sign-off">Pause</a>
      </div>
      <progress max=${audit.rows} value=${done} aria-label="Audited rows" />
      <${Labeller} queue=${auditQueue}><${Busy} title="Finishing the audit" /><//>
    </div>`;
}

/** Draw so many rows with the request `draw_audit`, and go to label them. */
export async function startAudit(request, count) {
  const state = await request.run({ count });
  if (!state) return;
  server.set(state);
  location.hash = "audit";
}

function AuditStep() {
  const { audit, rows, labelled } = server.use();
  const [count, setCount] = useState(Math.min(200, Math.ceil((rows - labelled) / 4)));
  const drawing = useRequest("draw_audit");
  const ending = useRequest("end_audit");
  function draw(event) {
    event.preventDefault();
    startAudit(drawing, Number(count));
  }
  function end() {
    const question =
      "End the audit? The model then learns from its labels, and its guarantee is gone. This cannot be undone.";
    if (confirm(question)) ending.run();
  }
  if (labelled === rows && !audit.rows) return html`<p>Every row has a label, so there is no prediction to audit.</p>`;
  if (drawing.isBusy) return html`<${Busy} title="Drawing the rows" />`;
  const form = html`
    <form class="inline" onSubmit=${draw}>
      <label class="inline">Rows to draw
        <input type="number" required min="1" max=${rows - labelled} value=${count} onInput=${(event) => setCount(event.target.value)} />
      </label>
      <button class=${audit.rows ? "" : "primary"}>${audit.rows ? "Audit more rows" : "Start the audit"}</button>
    </form>`;
  const resume = html`<a class="button primary" href="#audit">Label the other ${counted(audit.waiting, "row")}</a>`;
  return html`
    ${
      audit.rows > audit.waiting
        ? html`<${Estimate} />`
        : html`
      <p>You label a random sample without seeing its predictions. That measures the error, and shows which
        predictions you can accept without checking them. Do it when you have finished labelling.</p>`
    }
    <footer>
      ${audit.waiting ? resume : labelled < rows && form}
      ${audit.rows > 0 && html`<button class="quiet" disabled=${ending.isBusy} onClick=${end}>End the audit</button>`}
    </footer>
    <${Problem} error=${drawing.error ?? ending.error} />`;
}

function Accepted({ goal }) {
  const { revisions } = server.use();
  const { answer, error, isCurrent } = useAnswer("accept", goal, revisions.predictions);
  if (!answer) return error ? html`<${Problem} error=${error} />` : html`<progress aria-label="Counting the rows" />`;
  const points = answer.curve.map(([x, y]) => ({ x, y }));
  return html`
    <div class=${isCurrent ? "stack" : "stack outdated"}>
      <div class="figures" role="status">
        <p><strong>${whole(answer.accepted)}</strong><span>rows are accepted</span></p>
        <p><strong>${whole(answer.unchecked - answer.accepted)}</strong><span>are left to check</span></p>
      </div>
      <p>${answer.message}</p>
      ${
        points.some((point) => point.y) &&
        html`
        <${Chart} points=${points} marks=${[{ x: answer.precision, y: answer.accepted }]} from=${LOWEST_PRECISION / 100}
          xTitle="Accepted rows at each precision" showX=${percent} showY=${whole}
          description="The number of accepted rows falls as the precision rises." />`
      }
    </div>`;
}

function ExportStep({ goal }) {
  const { has_model } = server.use();
  const { pending } = outbox.use();
  const [format, setFormat] = useState("csv");
  const [files, setFiles] = useState([]);
  const request = useRequest("export");
  async function write(kind) {
    const file = await request.run({ kind, ...goal });
    if (file) setFiles([file, ...files]);
  }
  const isBlocked = request.isBusy || pending.length > 0;
  const saved = (file) => html`
    <p class="spread" key=${file.address}><span>Saved <bdi><code>${file.path}</code></bdi> ${file.note}</span><a href=${file.address} download>Download</a></p>`;
  return html`
    <section class="panel stack">
      <h2><span class="step">3</span>Export</h2>
      <p>Each export is a new file beside your table.
        ${goal ? ` Its column “accepted” marks the rows that reach ${+(100 * goal.precision).toFixed(1)}%.` : ""}</p>
      <footer>
        <select aria-label="The table's format" value=${format} onChange=${(event) => setFormat(event.target.value)}>
          ${Object.entries(FORMATS).map(([suffix, title]) => html`<option value=${suffix}>${title}</option>`)}
        </select>
        <button class="primary" disabled=${isBlocked} onClick=${() => write(format)}>Export the table</button>
        <button disabled=${isBlocked || !has_model} onClick=${() => write("html")}>Export the report</button>
        <button disabled=${isBlocked || !has_model} onClick=${() => write("graphml")}>Export GraphML</button>
        <button disabled=${isBlocked || !has_model} onClick=${() => write("graphssl")}>Export the model</button>
      </footer>
      ${request.isBusy && html`<progress aria-label="Writing the file" />`}
      <${Problem} error=${request.error} />
      <div class="stack" role="status">${files.map(saved)}</div>
    </section>`;
}
