// The sources of weak labels: the rules, and the table's columns of votes.
import { useAnswer } from "../hooks.js";
import { Label, Name } from "../parts/row.js";
import { Busy, Empty, Failed } from "../parts/states.js";
import { Rate, Table } from "../parts/table.js";
import { html, useState } from "../preact.js";
import { keepRule } from "../state/outbox.js";
import { server } from "../state/server.js";
import { counted, folded, percent, TASKS, whole } from "../words.js";

const PAGE = 20;
const TITLES = ["Covers", "Estimated accuracy", "Agrees with labels", "Commonest mistake"];
const byAccuracy = (sign) => (first, second) =>
  sign * ((first.figures?.accuracy ?? 2 * sign) - (second.figures?.accuracy ?? 2 * sign));
const ORDERS = {
  "Most votes first": (first, second) => second.rows - first.rows,
  "Least accurate first": byAccuracy(1),
  "Most accurate first": byAccuracy(-1),
  "By name": (first, second) => first.name.localeCompare(second.name, undefined, { numeric: true }),
};

export function SourcesView() {
  const { revisions, task, labelled, needs } = server.use();
  const { answer, error } = useAnswer("sources", {}, revisions.predictions);
  const [text, setText] = useState("");
  const [order, setOrder] = useState(Object.keys(ORDERS)[0]);
  if (task === "numbers") return html`<${Empty} title="Rules and votes are for classes and tags, not numbers" />`;
  if (!answer) return error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Reading the votes" />`;
  const { sources } = answer;
  if (!sources.length) {
    return html`
      <${Empty} title="There are no rules or votes yet">
        <p>A source votes for a ${TASKS[task].one} in some rows, and may be wrong. The model learns how far to believe it.
          Make a search a rule, or name columns of votes with <code>--weak</code>.</p>
        <a class="button primary" href="#explore">Search the rows</a>
      <//>`;
  }
  const found = sources.filter(({ name }) => folded(name).includes(folded(text))).sort(ORDERS[order]);
  const [rules, columns] = [found.filter(({ rule }) => rule), found.filter(({ rule }) => !rule)];
  return html`
    <div class="stack">
      <p class="hint">The model learns how far to believe each source. An accuracy has its 90% interval, which only labels
        in the source's rows can narrow. To add a rule, search in <a href="#explore">Explore</a>.</p>
      ${needs && html`<p class="note">Nothing is estimated until ${needs}. Rules count too.</p>`}
      ${
        !(needs || labelled) &&
        html`<p class="note">No row has a trusted label, so the sources are judged only by each other. <a href="#label">Label a few dozen rows</a> to test them.</p>`
      }
      <div class="filters" role="search">
        <input type="search" dir="auto" aria-label="Find a source" placeholder="Find a source by its name" value=${text}
          onInput=${(event) => setText(event.target.value)} />
        <select aria-label="Order" value=${order} onChange=${(event) => setOrder(event.target.value)}>
          ${Object.keys(ORDERS).map((title) => html`<option value=${title}>${title}</option>`)}
        </select>
      </div>
      <${Group} noun="rule" sources=${rules} />
      <${Group} noun="column" sources=${columns} />
      ${!found.length && html`<${Empty} title="No source has such a name" />`}
    </div>`;
}

function Group({ noun, sources }) {
  const [count, setCount] = useState(PAGE);
  const more = Math.min(sources.length - count, 5 * PAGE);
  return (
    sources.length > 0 &&
    html`
    <section class="panel stack sources" aria-label=${`The ${noun}s`}>
      <${Table} titles=${[counted(sources.length, noun), ...TITLES]}>
        ${sources.slice(0, count).map((source) => html`<${Source} key=${source.name} ...${source} />`)}
      <//>
      ${more > 0 && html`<p><button onClick=${() => setCount(count + more)}>Show ${whole(more)} more</button></p>`}
    </section>`
  );
}

function Source({ name, rows, rule, figures, is_blind }) {
  const { rows: total, needs } = server.use();
  const filter = new URLSearchParams(rule ? { text: rule.query, rule: [rule.label].flat()[0] } : { source: name });
  let absent = needs ? "No model yet" : "Being estimated…";
  if (is_blind) absent = "Hidden, as most of its rows wait for the audit";
  if (!rows) absent = "It never votes";
  return html`
    <tr>
      <th scope="row">
        <a href=${`#explore?${filter}`} title="Show its rows"><bdi>${rule ? rule.query : name}</bdi></a>
        ${
          rule &&
          html`
          <span class="names">
            <${Label} label=${rule.label} />${rule.by && html`<small>by <bdi>${rule.by}</bdi></small>`}
            <button class="link" aria-label=${`Remove the rule ${name}`} onClick=${() => keepRule(rule, false)}>Remove</button>
          </span>`
        }
      </th>
      <td data-title=${TITLES[0]}>${percent(rows / total)} <small>${counted(rows, "row")}</small></td>
      ${figures && rows ? html`<${Figures} ...${figures} />` : html`<td class="hint" colspan="3">${absent}</td>`}
    </tr>`;
}

function Figures({ accuracy, accuracy_low, accuracy_high, tested, right, says, instead_of, confused }) {
  const truth = instead_of === null ? "wrongly" : html`instead of <${Name} name=${instead_of} />`;
  return html`
    <${Rate} title=${TITLES[1]} rate=${[accuracy, accuracy_low, accuracy_high]} hasBar />
    <td data-title=${TITLES[2]}>${tested ? `${whole(right)} of ${whole(tested)}` : html`<small>untested</small>`}</td>
    <td data-title=${TITLES[3]}>
      ${says === null ? "–" : html`<${Name} name=${says} /> ${truth}<br /><small>in ${percent(confused)} of its votes</small>`}
    </td>`;
}
