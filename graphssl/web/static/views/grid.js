// Many rows that are predicted as one class, to confirm together.
import { useAnswer, useKeys } from "../hooks.js";
import { Labeller } from "../parts/labeller.js";
import { Guess, openRow, RowInBrief } from "../parts/row.js";
import { Busy, Empty, Failed, NoModel } from "../parts/states.js";
import { html, useState } from "../preact.js";
import { names } from "../state/names.js";
import { giveLabels, unseenRows } from "../state/outbox.js";
import { basis, untickedQueue } from "../state/queue.js";
import { server } from "../state/server.js";
import { counted, quoted, TASKS } from "../words.js";

export function Grid() {
  const { has_model, task } = server.use();
  const { all } = names.use();
  const { cards } = untickedQueue.use();
  const [chosen, setChosen] = useState(null);
  const name = all.includes(chosen) ? chosen : all[0];
  if (cards?.length) {
    return html`
      <p class="note">Label the ${counted(cards.length, "row")} that you unticked. Skipping them makes the error look too small.</p>
      <${Labeller} queue=${untickedQueue} />`;
  }
  if (!has_model) return html`<${NoModel} />`;
  return html`
    <section class="panel stack">
      <label class="inline">Rows that probably have the ${TASKS[task].one}
        <select value=${name} onChange=${(event) => setChosen(event.target.value)}>
          ${all.map((each) => html`<option value=${each}>${each}</option>`)}
        </select>
      </label>
      <${Batches} key=${`${basis()} ${name}`} name=${name} />
    </section>`;
}

/** The guess for an unticked row is the next likeliest class, or the same tags to correct. */
function asUnticked(card) {
  const likely = card.guess.likely.slice(1);
  const guess = Array.isArray(card.guess.label) ? card.guess : { label: likely[0][0], likely };
  return { ...card, guess, why: "grid" };
}

/** A batch never changes while it is shown, so that only rows which the user saw are confirmed. */
function Batches({ name }) {
  const { task } = server.use();
  const [seen, setSeen] = useState(unseenRows);
  const [left, setLeft] = useState([]);
  const { answer, error, isCurrent } = useAnswer("likely", { name, without: seen });
  const cards = isCurrent ? answer?.cards : null;
  const ticked = cards?.filter((card) => !left.includes(card.row)) ?? [];
  function showOthers() {
    setSeen([...seen, ...cards.map((card) => card.row)]);
    scrollTo(0, 0);
  }
  function onUndo() {
    untickedQueue.show([]);
    setSeen(seen);
  }
  function confirm() {
    const labels = task === "tags" ? ticked.map((card) => card.guess.label) : [name];
    if (ticked.length) giveLabels({ cards: ticked, labels, why: "grid", onUndo });
    untickedQueue.show(cards.filter((card) => left.includes(card.row)).map(asUnticked));
    showOthers();
  }
  const footer = useKeys((event) => {
    const isMeant = event.key === "Enter" && cards?.length > 0 && !event.target.matches("a, button, select");
    // Rows below the screen have not been seen yet.
    if (isMeant && footer.current.getBoundingClientRect().top > innerHeight) scrollBy(0, innerHeight / 2);
    else if (isMeant) confirm();
    return isMeant;
  });
  if (!cards) return error ? html`<${Failed} error=${error} />` : html`<${Busy} title="Finding likely rows" />`;
  if (!cards.length) return html`<${Empty} title=${`No further row is predicted as ${quoted(name)}`} />`;
  const toggle = (row) => setLeft(left.includes(row) ? left.filter((each) => each !== row) : [...left, row]);
  const tile = (card) => html`
    <label key=${card.row} class="tile">
      <input type="checkbox" checked=${!left.includes(card.row)} aria-label=${`Row ${card.name}`} onChange=${() => toggle(card.row)} />
      <${RowInBrief} card=${card} />
      ${card.cells.length > card.brief.length && html`<button class="link" onClick=${() => openRow(card.row)}>All columns</button>`}
      ${task === "tags" && html`<span class="status"><${Guess} guess=${card.guess} /></span>`}
    </label>`;
  return html`
    <p class="hint">Untick each row ${task === "tags" ? "whose tags are not exactly right" : "that does not belong"}. You will label it next. The least sure come last.</p>
    <div class=${cards[0].pictures ? "tiles of-pictures" : "tiles"}>${cards.map(tile)}</div>
    <footer ref=${footer}>
      <button class="primary" onClick=${confirm}>Confirm ${counted(ticked.length, "row")} <kbd>Enter</kbd></button>
      <button onClick=${showOthers}>Show other rows</button>
    </footer>`;
}
