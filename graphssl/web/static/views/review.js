// Labels that look wrong, and pairs of labels that contradict each other.
import { useAnswer } from "../hooks.js";
import { Label, openRow, RowInBrief } from "../parts/row.js";
import { Busy, Failed, NoModel } from "../parts/states.js";
import { html } from "../preact.js";
import { giveLabels, outbox, unseenRows } from "../state/outbox.js";
import { server } from "../state/server.js";
import { amount } from "../words.js";

const settle = (cards, labels, why) => giveLabels({ cards, labels, why });

export function ReviewView() {
  const { has_model, revisions } = server.use();
  outbox.use();
  const { answer, error } = useAnswer("review", {}, revisions.predictions);
  if (!has_model) return html`<${NoModel} />`;
  if (!answer) return error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Checking the labels" />`;
  const settled = new Set(unseenRows(answer.version));
  const suspects = answer.suspects.filter(({ card }) => !settled.has(card.row));
  const pairs = answer.contradictions?.filter(({ cards }) => !cards.some((card) => settled.has(card.row)));
  return html`
    <div class="stack narrow">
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

const Opener = ({ card }) => html`
  <button class="row-line" onClick=${() => openRow(card.row)}>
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
