// The rows that come next. The page holds several, so that a key never waits for the server.
import { useEffect } from "../preact.js";
import { names } from "./names.js";
import { giveLabels, outbox, skip, unseen } from "./outbox.js";
import { ask, server } from "./server.js";
import { createStore } from "./store.js";

// Later than this, someone may be about to press a key for the guess that they see, so it must not change.
const SETTLING_MS = 400;
const PRELOADED_PICTURES = 4;

sessionStorage.tab ??= crypto.randomUUID();

export const pictureAddress = (card, at, size) => `picture/${server.get().edition}/${card.row}/${at}/${size}`;

/** A card's guess, unless it names a class or tag that has since been renamed or undone. */
export function usableGuess({ guess }) {
  const isKnown = guess && (guess.likely ?? []).every(([name]) => names.get().places.has(name));
  return isKnown ? guess : null;
}

function createQueue(isAudit) {
  /** `cards` is null until the first answer, and `isLast` says that the server has no rows besides them. */
  const store = createStore({ cards: null, isLast: false, shownAt: 0, error: null });
  let postponed = [];
  let isAsking = false;
  let isOutdated = false;

  const decided = () => unseen().flatMap((decision) => decision.body.rows ?? []);

  function show(cards, more = {}) {
    const isNew = cards[0]?.row !== store.get().cards?.[0]?.row;
    store.set({ cards, ...more, ...(isNew && { shownAt: performance.now() }) });
    for (const card of cards.slice(0, PRELOADED_PICTURES)) {
      for (let at = 0; at < card.pictures; at++) new Image().src = pictureAddress(card, at, "large");
    }
  }

  async function refresh() {
    isOutdated = isAsking;
    if (isAsking) return;
    isAsking = true;
    const { edition } = server.get();
    const made = new Set(outbox.get().made);
    try {
      const held = store.get().edition === edition ? (store.get().cards?.slice(0, 2) ?? []) : [];
      const body = { tab: sessionStorage.tab, audit: isAudit, held: held.map((card) => card.row), without: decided() };
      const answer = await ask("next", { ...body, postponed });
      const since = outbox.get().made.filter((decision) => !made.has(decision));
      const gone = new Set([...decided(), ...since.flatMap((decision) => decision.body.rows ?? [])]);
      const cards = answer.cards.filter((card) => !gone.has(card.row));
      const isSameTable = store.get().edition === edition;
      show(isSameTable ? withShownFirst(cards, body.held) : cards, { isLast: answer.is_last, edition, error: null });
    } catch (error) {
      store.set({ error });
    }
    isAsking = false;
    if (isOutdated) refresh();
  }

  /** The row on the screen stays there, unless the server was asked about it and says that it has a label now. */
  function withShownFirst(cards, held) {
    const { cards: before, shownAt } = store.get();
    const shown = before?.[0];
    const fresh = cards.find((card) => card.row === shown?.row);
    if (!shown || (!fresh && held.includes(shown.row) && !shown.isBack)) return cards;
    const mayChange = fresh && (!usableGuess(shown) || performance.now() - shownAt < SETTLING_MS);
    return [mayChange ? { ...shown, guess: fresh.guess } : shown, ...cards.filter((card) => card !== fresh)];
  }

  function advance() {
    const [card, ...rest] = store.get().cards;
    show(rest);
    const bringBack = () =>
      show([{ ...card, isBack: true }, ...store.get().cards.filter(({ row }) => row !== card.row)]);
    return { card, bringBack };
  }

  return {
    use() {
      const { version, revisions, edition, connection } = server.use();
      const state = store.use();
      const reasons = [
        version,
        revisions.predictions,
        revisions.suggestions,
        edition,
        connection,
        state.cards?.[0]?.row,
      ];
      useEffect(() => void refresh(), reasons);
      return state.edition === edition ? state : { ...state, cards: null };
    },
    label(label) {
      const { card, bringBack } = advance();
      giveLabels({ cards: [card], labels: [label], why: card.why, onUndo: bringBack });
    },
    skip() {
      const { card, bringBack } = advance();
      if (!isAudit) return skip(card, bringBack);
      // An audit needs every row, so this one comes back at the end.
      postponed = [...postponed.filter((row) => row !== card.row), card.row];
      show([...store.get().cards, card]);
    },
  };
}

/** The rows that were unticked in the grid. Without their labels, the model would meet only its successes. */
function createUntickedQueue() {
  const store = createStore({ cards: [], isLast: true });
  function advance() {
    const [card, ...cards] = store.get().cards;
    store.set({ cards });
    return [card, () => store.set({ cards: [card, ...store.get().cards] })];
  }
  return {
    use: store.use,
    fill: (cards) => store.set({ cards: cards.map((card) => ({ ...card, why: "grid" })) }),
    label(label) {
      const [card, onUndo] = advance();
      giveLabels({ cards: [card], labels: [label], why: card.why, onUndo });
    },
    skip: () => skip(...advance()),
  };
}

export const untickedQueue = createUntickedQueue();
export const suggestedQueue = createQueue(false);
export const auditQueue = createQueue(true);
