// Every decision waits here, and in the browser's storage, until the server says that it is on disk.
import { counted, quoted } from "../words.js";
import { person, setPerson } from "./person.js";
import { ask, pause, RETRY_MS, server } from "./server.js";
import { forget, recallAll, remember } from "./storage.js";
import { createStore } from "./store.js";

const MOST_UNDOS = 200;
const REFUSALS = [400, 413];

/**
 * A decision has a `key`, the `path` and `body` of its request, `words` that describe it, and once saved its `event`.
 * One that is no event of the log has an `opposite`: what to change in its body to take it back.
 * `pending` are unsaved, `refused` have a `reason`, and `made` are this tab's that can be undone.
 * `delay` says why the first pending one cannot be saved now, and `last` describes the latest.
 */
export const outbox = createStore({ pending: [], refused: [], made: [], delay: null, last: null });

let isSending = false;

/**
 * Label the rows of some `cards`, or else some `rows` of an `edition` of the table.
 * `labels` has one for each, or one for all.
 * `onUndo` is called if this is taken back or refused.
 */
export function giveLabels({
  cards,
  rows = cards.map((card) => card.row),
  edition = cards[0].edition,
  labels,
  why,
  onUndo,
}) {
  const ids = cards?.map((card) => card.id) ?? null;
  const subject = cards?.length === 1 ? `row \u2068${cards[0].name}\u2069` : counted(rows.length, "row");
  const words =
    labels[0] === null
      ? `Removed the label of ${subject}`
      : `Labelled ${subject}${labels.length === 1 ? ` as ${quoted(labels[0])}` : ""}`;
  make({ path: "label", body: { edition, rows, ids, labels, why }, words, onUndo });
}

export function skip(card, onUndo) {
  make({
    path: "skip",
    body: { edition: card.edition, rows: [card.row], ids: [card.id] },
    opposite: { skipped: false },
    words: `Skipped row \u2068${card.name}\u2069`,
    onUndo,
  });
}

/** Add a rule, or remove it. */
export function keepRule({ query, label }, isKept) {
  make({
    path: "rule",
    body: { query, label, is_kept: isKept },
    opposite: { is_kept: !isKept },
    words: `${isKept ? "Added" : "Removed"} a rule for ${quoted(label)}: \u2068${query}\u2069`,
  });
}

/** Label under another name from now on. Undo then no longer reaches the last person's decisions. */
export function handOverTo(name) {
  setPerson(name);
  outbox.set({ made: [], last: null });
}

/** Let `undo` take back something that the server has saved already. */
export function noteSaved(event, words, onUndo) {
  outbox.set({ made: [...outbox.get().made, { event, words, body: {}, onUndo }], last: words });
}

/** Take back this tab's last decision, or else, after asking, the user's last one in the log. */
export async function undo() {
  const { made, pending } = outbox.get();
  const decision = made.at(-1);
  if (!decision) {
    if (pending.length) return;
    const { event, words } = await ask("last_decision", { by: person() }).catch((error) => ({ words: error.message }));
    if (!event) outbox.set({ last: words });
    else if (confirm(`Undo ${words}?`)) enqueue({ path: "undo", body: { event }, words: `Undone: ${words}` });
    return;
  }
  outbox.set({ made: made.slice(0, -1) });
  const request = decision.opposite
    ? { path: decision.path, body: { ...decision.body, ...decision.opposite } }
    : { path: "undo", body: { event: decision.event }, undoes: decision.key };
  enqueue({ ...request, words: `Undone: ${decision.words}` });
  decision.onUndo?.();
}

/** Drop the refused decisions, or send them again. */
export function settleRefused(isRetried) {
  for (const { key, path, body, words } of outbox.get().refused) {
    forget(`unsaved:${key}`);
    if (isRetried) enqueue({ path, body, words });
  }
  outbox.set({ refused: [] });
}

/** This tab's decisions that a version of the log does not have. By default it is that of the server's state. */
export function unseen(version = server.get().version) {
  const { made, pending } = outbox.get();
  return made.filter((each) => pending.includes(each) || each.event > version);
}

export const unseenRows = (version) => unseen(version).flatMap((decision) => decision.body.rows ?? []);

/** Send what an earlier page left unsaved. The server saves a decision once, however often it is sent. */
export function resumeSending() {
  const kept = recallAll("unsaved:").sort((first, second) => first.time - second.time);
  outbox.set({ pending: kept.filter((each) => !each.reason), refused: kept.filter((each) => each.reason) });
  addEventListener("beforeunload", (event) => outbox.get().pending.length && event.preventDefault());
  send();
}

const keep = (decision) => remember(`unsaved:${decision.key}`, decision);

function make(request) {
  const decision = enqueue(request);
  outbox.set({ made: [...outbox.get().made, decision].slice(-MOST_UNDOS) });
}

function enqueue(request) {
  const { table } = server.get();
  const { pending } = outbox.get();
  const time = Math.max(Date.now(), (pending.at(-1)?.time ?? 0) + 1);
  const decision = { ...request, body: { table, by: person(), ...request.body }, key: crypto.randomUUID(), time };
  keep(decision);
  outbox.set({ pending: [...pending, decision], last: decision.words });
  send();
  return decision;
}

async function send() {
  if (isSending) return;
  isSending = true;
  while (outbox.get().pending.length) {
    const [decision] = outbox.get().pending;
    try {
      const { event } = await ask(decision.path, { ...decision.body, key: decision.key });
      markSaved(decision, event);
    } catch (error) {
      if (REFUSALS.includes(error.status)) {
        markRefused(decision, error.message);
      } else {
        outbox.set({ delay: error.message });
        await pause(RETRY_MS);
      }
    }
  }
  isSending = false;
}

function markSaved(decision, event) {
  decision.event = event;
  const pending = outbox.get().pending.slice(1);
  for (const undoing of pending.filter((each) => each.undoes === decision.key)) {
    undoing.body.event = event;
    keep(undoing);
  }
  forget(`unsaved:${decision.key}`);
  outbox.set({ pending, delay: null });
}

function markRefused(decision, reason) {
  const { pending, refused, made } = outbox.get();
  const undoing = pending.find((each) => each.undoes === decision.key);
  if (undoing) forget(`unsaved:${undoing.key}`);
  keep({ ...decision, reason });
  outbox.set({
    pending: pending.filter((each) => each !== decision && each !== undoing),
    refused: [...refused, { ...decision, reason }],
    made: made.filter((each) => each !== decision),
    delay: null,
    last: null,
  });
  decision.onUndo?.();
}
