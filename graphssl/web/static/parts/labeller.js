// One row at a time from a queue, for labelling and for the audit.
import { useKeys } from "../hooks.js";
import { html, useLayoutEffect } from "../preact.js";
import { outbox, undo } from "../state/outbox.js";
import { usableGuess } from "../state/queue.js";
import { server } from "../state/server.js";
import { Picker } from "./picker.js";
import { openRow, RowInFull } from "./row.js";
import { Busy, Failed } from "./states.js";

const REASONS = {
  suggested: "Chosen because its label teaches the most",
  random: "Chosen at random while the model catches up",
  grid: "You unticked it, so its label teaches the most",
  search: "The likeliest to be what you search for",
  audit: "Drawn at random for the audit",
};

/** `children` are shown when the queue has no row left, and the names in `first` get the first keys. */
export function Labeller({ queue, first, children }) {
  const { cards, isLast, error } = queue.use();
  const { task } = server.use();
  const card = cards?.[0];
  const panel = useKeys((event) => {
    const isMeant = card && !event.target.value && !event.target.matches("select") && event.key === "ArrowRight";
    if (isMeant) queue.skip();
    return isMeant;
  });
  // It only ever grows, so that the buttons below it stay under the pointer from row to row.
  useLayoutEffect(() => {
    if (panel.current) panel.current.style.minHeight = `${panel.current.getBoundingClientRect().height}px`;
  });
  useLayoutEffect(() => void scrollTo(0, 0), [card?.row]);
  if (!card && error) return html`<${Failed} title="The next row could not be fetched" error=${error} />`;
  if (!card) return cards && isLast ? children : html`<${Busy} title="Choosing the next row" />`;
  return html`
    <section class="labeller" data-row=${card.row} aria-label="The row to label">
      <div ref=${panel} class="panel">
        <header>
          <h2 aria-live="polite">Row <bdi>${card.name}</bdi></h2>
          <small>${REASONS[card.why]}</small>
          ${!card.is_audited && html`<button class="link" onClick=${() => openRow(card.row)}>Details</button>`}
        </header>
        <${RowInFull} card=${card} />
      </div>
      <div class="panel">
        <${Picker} key=${card.row} guess=${usableGuess(card)} first=${first} onPick=${queue.label} />
        <footer>
          <button onClick=${queue.skip}>${card.is_audited ? "Later" : "Skip"} <kbd>→</kbd></button>
          ${card.guess && task === "classes" && html`<small><kbd>Enter</kbd> takes the marked class</small>`}
        </footer>
      </div>
    </section>`;
}

/** The last decision, whether it is saved, and the way to take it back. */
export function LastDecision() {
  const { last, pending } = outbox.use();
  const { version } = server.use();
  useKeys((event) => {
    const isMeant =
      (event.ctrlKey || event.metaKey) &&
      event.key === "z" &&
      !event.target.matches(":is(input):not(:placeholder-shown, [type=checkbox])");
    if (isMeant) undo();
    return isMeant;
  });
  if (!(last || version)) return null;
  return html`
    <div class="last-decision">
      <span role="status">${last}${last && pending.length > 0 && html` <small>(not saved yet)</small>`}</span>
      <button onClick=${undo}>Undo <kbd>Ctrl Z</kbd></button>
    </div>`;
}
