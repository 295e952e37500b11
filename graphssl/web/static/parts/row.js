// A row and its label, in full and in brief.
import { html } from "../preact.js";
import { colorOf, css, names } from "../state/names.js";
import { pictureAddress } from "../state/queue.js";
import { createStore } from "../state/store.js";
import { amount, counted, labelText, percent } from "../words.js";

const MOST_SOURCES = 3;

/** The row whose dialog is open, or null, and `why` if a label there settles a case in Review. */
export const opened = createStore({ row: null });

export const openRow = (row, why) => opened.set({ row, why });

export function Name({ name }) {
  names.use();
  // A long name may wrap after an underscore.
  const parts = name.split(/(?<=_)/).map((part) => html`${part}<wbr />`);
  return html`<span class="name"><i style=${{ background: css(colorOf(name)) }} /><bdi>${parts}</bdi></span>`;
}

export function Label({ label }) {
  const list = typeof label === "string" ? [label] : label;
  if (!list.length) return html`<span class="name">${labelText(label)}</span>`;
  return html`<span class="names">${list.map((name) => html`<${Name} name=${name} />`)}</span>`;
}

export const Guess = ({ guess }) =>
  typeof guess.label === "number"
    ? html`<span>about ${amount(guess.label)}</span> <small>${amount(guess.low)} to ${amount(guess.high)}</small>`
    : html`<${Label} label=${guess.label} /> <small>${percent(guess.confidence)} sure</small>`;

/** A row's label, or else its prediction. */
export function Status({ card }) {
  let content = html`<small>${card.is_audited ? "hidden for the audit" : "no label"}</small>`;
  if (card.guess) content = html`<${Guess} guess=${card.guess} />`;
  if (card.label !== null) content = html`<${Label} label=${card.label} /> <small class="given">✓ labelled</small>`;
  return html`<span class="status">${content}</span>`;
}

function Pictures({ card, size }) {
  const addresses = Array.from({ length: card.pictures }, (_, at) => pictureAddress(card, at, size));
  return addresses.map(
    (address) => html`<img key=${address} src=${address} alt=${`The picture of row ${card.name}`} />`,
  );
}

export function RowInFull({ card }) {
  const hasContent = card.pictures || card.texts.length;
  const isBlank = !(card.pictures || card.edges || [...card.texts, ...card.cells].some(([, value]) => value));
  const cell = ([column, value]) => html`<div><dt><bdi>${column}</bdi></dt><dd><bdi>${value || "–"}</bdi></dd></div>`;
  const text = ([column, value]) => html`
    ${card.texts.length > 1 && html`<h3><bdi>${column}</bdi></h3>`}
    <p class="text" dir="auto">${value}</p>`;
  return html`
    <div class="row-in-full" key=${card.row} tabindex="0" role="group" aria-label=${`Row ${card.name}`}>
      ${card.pictures > 0 && html`<div class="pictures"><${Pictures} card=${card} size="large" /></div>`}
      ${card.texts.filter(([, value]) => value).map(text)}
      ${card.cells.length > 0 && html`<dl class=${hasContent ? "cells aside" : "cells"}>${card.cells.map(cell)}</dl>`}
      ${card.more_columns > 0 && html`<p class="hint">And ${counted(card.more_columns, "more column")}.</p>`}
      ${card.edges && html`<${Edges} edges=${card.edges} />`}
      ${isBlank && html`<p class="hint">This row is empty.</p>`}
      ${card.votes.length > 0 && html`<${Votes} votes=${card.votes} />`}
    </div>`;
}

/** Some of the user's names in a sentence. */
export const Listed = ({ items }) => items.map((item, at) => html`${at > 0 && ", "}<bdi>${item}</bdi>`);

function Votes({ votes }) {
  const vote = ({ label, sources }) => html`
    <li>
      <${Label} label=${label} />
      <small>
        <${Listed} items=${sources.slice(0, MOST_SOURCES)} />
        ${sources.length > MOST_SOURCES && ` and ${sources.length - MOST_SOURCES} more`}
      </small>
    </li>`;
  return html`<h3>Votes, which may be wrong</h3><ul class="edges votes">${votes.map(vote)}</ul>`;
}

function Edges({ edges }) {
  const link = (node) => html`
    <li><bdi>${node.name}</bdi>${node.label !== null && html`<${Label} label=${node.label} />`}</li>`;
  const more = edges.count - edges.nodes.length;
  return html`
    <h3>${edges.count ? `Linked to ${counted(edges.count, "node")}` : "Linked to no other node"}</h3>
    <ul class="edges">${edges.nodes.map(link)}${more > 0 && html`<li>and ${more} more</li>`}</ul>`;
}

export function RowInBrief({ card }) {
  const text = card.texts
    .map(([, value]) => value)
    .filter(Boolean)
    .join(" · ");
  const cell = ([column, value]) => html`<span><small><bdi>${column}</bdi></small> <bdi>${value || "–"}</bdi></span>`;
  const cells = card.pictures ? [] : card.brief;
  return html`
    <span class="row-in-brief">
      <${Pictures} card=${card} size="small" />
      ${text ? html`<span class="clipped" dir="auto">${text}</span>` : html`<span class="clipped pairs">${cells.map(cell)}</span>`}
      ${card.edges && html`<small>${counted(card.edges.count, "link")}</small>`}
    </span>`;
}

/** A line of a list, which opens the row. `note` stands beside its id. */
export const RowLine = ({ card, note }) => html`
  <button class="row-line" onClick=${() => openRow(card.row)}>
    <${RowInBrief} card=${card} />
    <span class="under">
      <${Status} card=${card} />
      <small class="id">${note && `${note} · `}row <bdi>${card.name}</bdi></small>
    </span>
  </button>`;
