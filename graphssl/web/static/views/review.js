// Labels on which people disagree, labels that look wrong, and pairs of labels that contradict each other.
import { useAnswer } from "../hooks.js";
import { Label, Listed, openRow, RowInBrief } from "../parts/row.js";
import { Busy, Failed, NoModel, Problem } from "../parts/states.js";
import { Rate, Table } from "../parts/table.js";
import { html } from "../preact.js";
import { giveLabels, outbox, unseenRows } from "../state/outbox.js";
import { server } from "../state/server.js";
import { amount, counted, whole } from "../words.js";

const settle = (cards, labels, why) => giveLabels({ cards, labels, why });

export const ReviewView = () => html`<div class="stack narrow"><${People} /><${Doubts} /></div>`;

/** Nothing, unless several people have labelled. */
function People() {
  const { revisions, task } = server.use();
  outbox.use();
  const { answer, error } = useAnswer("people", {}, revisions.predictions);
  if (!(answer?.labellers.length > 1)) return html`<${Problem} error=${server.get().failure ? null : error} />`;
  const settled = new Set(unseenRows(answer.version));
  const cases = answer.disagreements.filter(({ card }) => !settled.has(card.row));
  const count = answer.count - answer.disagreements.length + cases.length;
  const titles = ["Name", "Labels", "Also labelled by others", "Disputed", "Estimated accuracy"];
  const line = ({ by, labels, shared, disputed, accuracy, accuracy_low, accuracy_high }) => html`
    <tr key=${by}>
      <th scope="row"><bdi>${by}</bdi></th>
      ${[labels, shared, disputed].map((each, at) => html`<td data-title=${titles[at + 1]}>${whole(each)}</td>`)}
      ${task !== "numbers" && html`<${Rate} title=${titles[4]} rate=${[accuracy, accuracy_low, accuracy_high]} hasBar />`}
    </tr>`;
  return html`
    <section class="panel stack" aria-label="Labellers">
      <div>
        <h2>${counted(answer.labellers.length, "labeller")}</h2>
        ${task !== "numbers" && html`<p class="hint">Each is compared with the others, and with what the other rows predict. An accuracy has its 90% interval.</p>`}
      </div>
      <${Table} titles=${titles.slice(0, task === "numbers" ? -1 : undefined)}>${answer.labellers.map(line)}<//>
    </section>
    <section class="panel stack" aria-label="Disagreements">
      <div>
        <h2>${count ? counted(count, "row") : "No row"} on which they disagree</h2>
        ${count > 0 && html`<p class="hint">The last label counts until you choose one. The most doubtful rows come first.</p>`}
      </div>
      ${cases.map((each) => html`<${Disagreement} key=${each.card.row} ...${each} />`)}
    </section>`;
}

function Disagreement({ card, sides }) {
  const side = ({ label, by, is_likeliest }) => html`
    <button class=${is_likeliest ? "choice marked" : "choice"} onClick=${() => settle([card], [label], "disagreement")}>
      <${Label} label=${label} /><small><${Listed} items=${by} />${is_likeliest && " · likeliest"}</small>
    </button>`;
  return html`
    <article class="case">
      <${Opener} card=${card} why="disagreement" />
      <footer>
        ${sides.map(side)}
        <button class="quiet" onClick=${() => openRow(card.row, "disagreement")}>Give another</button>
      </footer>
    </article>`;
}

function Doubts() {
  const { has_model, revisions } = server.use();
  outbox.use();
  const { answer, error } = useAnswer("review", {}, revisions.predictions);
  if (!has_model) return html`<${NoModel} />`;
  if (!answer) return error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Checking the labels" />`;
  const settled = new Set(unseenRows(answer.version));
  const suspects = answer.suspects.filter(({ card }) => !settled.has(card.row));
  const pairs = answer.contradictions?.filter(({ cards }) => !cards.some((card) => settled.has(card.row)));
  return html`
    <div class="stack">
      <section class="panel stack" aria-label="Suspect labels">
        <div>
          <h2>Labels that look wrong</h2>
          <p class="hint">${
            suspects.length
              ? "With its label hidden, each of these rows is predicted as something else. The model may be the one that errs."
              : "No label looks wrong. Those that you have confirmed here are not listed again."
          }</p>
        </div>
        ${suspects.map((suspect) => html`<${Suspect} key=${suspect.card.row} ...${suspect} />`)}
      </section>
      <section class="panel stack" aria-label="Contradictions">
        <div>
          <h2>Labels that contradict each other</h2>
          ${
            pairs &&
            html`<p class="hint">${
              pairs.length
                ? "The two rows of each pair are very much alike, but have different labels."
                : "No two rows that are very much alike have different labels."
            }</p>`
          }
        </div>
        ${pairs?.map((pair) => html`<${Contradiction} key=${pair.cards[0].row} ...${pair} />`) ?? html`<${Busy} title="Comparing the rows" />`}
      </section>
    </div>`;
}

const Opener = ({ card, why }) => html`
  <button class="row-line" onClick=${() => openRow(card.row, why)}>
    <${RowInBrief} card=${card} />
    <span class="under"><${Label} label=${card.label} /><small class="id">row <bdi>${card.name}</bdi></small></span>
  </button>`;

function Suspect({ card, predicted }) {
  // A predicted number is no measurement, so it is not offered as a label.
  const change =
    typeof predicted === "number"
      ? html`<small>The model expects about ${amount(predicted)}.</small>`
      : html`<button onClick=${() => settle([card], [predicted], "suspect")}>Change to <${Label} label=${predicted} /></button>`;
  return html`
    <article class="case">
      <${Opener} card=${card} />
      <footer>
        <button onClick=${() => settle([card], [card.label], "suspect")}>Keep the label</button>
        ${change}
        <button class="quiet" onClick=${() => openRow(card.row)}>Give another</button>
      </footer>
    </article>`;
}

function Contradiction({ cards, are_identical }) {
  const both = ({ label }) => html`
    <button onClick=${() => settle(cards, [label], "contradiction")}>Make both <${Label} label=${label} /></button>`;
  return html`
    <article class="case">
      <div class="halves">${cards.map((card) => html`<${Opener} card=${card} />`)}</div>
      <footer>
        <button onClick=${() =>
          settle(
            cards,
            cards.map((card) => card.label),
            "contradiction",
          )}>Both are right</button>
        ${cards.map(both)}
        ${are_identical && html`<small>The model cannot tell these rows apart.</small>`}
      </footer>
    </article>`;
}
