// Choosing a class, some tags or a number, by a key, by typing or by a click.
import { useKeys } from "../hooks.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { names } from "../state/names.js";
import { SETTLING_MS } from "../state/queue.js";
import { server } from "../state/server.js";
import { folded, percent, quoted, TASKS } from "../words.js";
import { NumberPicker } from "./number-picker.js";
import { Name } from "./row.js";

const KEYS = [..."1234567890"];
const MOST_MATCHES = 8;

/** `guess` is the model's, if it may be shown, and `label` the row's present one. Give it a new key for each row. */
export function Picker(props) {
  const { task } = server.use();
  return html`<${{ classes: ClassPicker, tags: TagPicker, numbers: NumberPicker }[task]} ...${props} />`;
}

function ClassPicker({ guess, label, first, onPick }) {
  const confirm = guess && (() => onPick(guess.label));
  const marked = [label ?? guess?.label];
  return html`<${Choices} guess=${guess} first=${first} marked=${marked} onChoose=${onPick} onEnter=${confirm} />`;
}

function TagPicker({ guess, label, first, onPick }) {
  const [edited, setEdited] = useState(null);
  const tags = edited ?? label ?? guess?.label ?? [];
  const toggle = (tag) => setEdited(tags.includes(tag) ? tags.filter((each) => each !== tag) : [...tags, tag]);
  return html`
    <${Choices} guess=${guess} first=${first} marked=${tags} areTags onChoose=${toggle} onEnter=${() => onPick(tags)} />
    <button class="primary save-tags" onClick=${() => onPick(tags)}>
      ${tags.length ? `Save ${tags.length === 1 ? "this tag" : `these ${tags.length} tags`}` : "Save with no tags"}
      <kbd>Enter</kbd>
    </button>`;
}

/** The names that get a button. Up to ten keep their keys. Of more, a row shows its likeliest. */
function withKeys(all, first, likeliest, marked) {
  const likely = all.length > KEYS.length ? likeliest.filter((name) => all.includes(name)) : [];
  const keyed = [...new Set([...first, ...likely, ...all])].slice(0, KEYS.length);
  // Nobody would press 1 for the class 0.
  const areDigits = keyed.every((name) => KEYS.includes(name));
  const choices = keyed.map((name, at) => ({ name, key: areDigits ? name : KEYS[at] }));
  return [...choices, ...marked.filter((name) => name && !keyed.includes(name)).map((name) => ({ name }))];
}

function Choices({ guess, first = [], marked, areTags, onChoose, onEnter }) {
  const { all } = names.use();
  const field = useRef();
  // A guess that comes late must not give the keys another meaning.
  const settled = useRef({ from: performance.now() + SETTLING_MS }).current;
  if (performance.now() < settled.from) settled.likeliest = guess?.likely.map(([name]) => name) ?? [];
  const choices = withKeys(all, first, settled.likeliest, marked);
  const chances = new Map(guess?.likely);
  const element = useKeys((event, isInField) => {
    if (isInField || event.ctrlKey || event.metaKey) return false;
    const choice = choices.find(({ key }) => key === event.key);
    if (choice) onChoose(choice.name);
    else if (event.key === "Enter" && onEnter && !event.target.matches("a, button, select, summary")) onEnter();
    else {
      // The letter then lands in the field.
      if (/^[^\s?]$|^Process$|^Dead$/u.test(event.key)) field.current.focus();
      return event.key === "/";
    }
    return true;
  });
  const button = ({ name, key }) => html`
    <button key=${name} class=${marked.includes(name) ? "choice marked" : "choice"} aria-keyshortcuts=${key}
      aria-pressed=${areTags ? String(marked.includes(name)) : undefined} onClick=${() => onChoose(name)}>
      ${key && html`<kbd>${key}</kbd>`}
      <${Name} name=${name} />
      ${chances.has(name) && html`<small>${percent(chances.get(name))}</small>`}
    </button>`;
  return html`
    <div ref=${element} class="picker">
      ${choices.length > 0 && html`<div class="choices">${choices.map(button)}</div>`}
      <${Finder} field=${field} all=${all} onChoose=${onChoose} />
    </div>`;
}

/** The names that hold every typed word: an equal one first, then those that start so. */
function matching(all, typed) {
  const wanted = folded(typed);
  const rank = (name) => [name === typed, folded(name) === wanted, folded(name).startsWith(wanted), true].indexOf(true);
  const found = all.filter((name) => wanted.split(" ").every((word) => folded(name).includes(word)));
  return found.sort((first, second) => rank(first) - rank(second)).slice(0, MOST_MATCHES);
}

function Finder({ field, all, onChoose }) {
  const { one, many } = TASKS[server.use().task];
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const typed = text.trim();
  const isNew = !all.some((name) => name.toLowerCase() === typed.toLowerCase());
  const options = typed ? [...matching(all, typed), ...(isNew ? [typed] : [])] : [];
  useLayoutEffect(() => document.getElementById(`option-${active}`)?.scrollIntoView({ block: "nearest" }));

  function type(value) {
    setText(value);
    setActive(0);
  }
  function leave() {
    type("");
    // In a dialog, the focus must stay inside it.
    field.current.parentElement.focus({ preventScroll: true });
  }
  function choose(name) {
    leave();
    onChoose(name);
  }
  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Escape") leave();
    else if (event.key === "Enter" && typed) choose(event.shiftKey && isNew ? typed : options[active]);
    else if (step !== undefined && typed) setActive((active + step) % options.length);
    else return;
    event.preventDefault();
  }
  const option = (name, at) => html`
    <li id=${`option-${at}`} role="option" aria-selected=${String(at === active)} onClick=${() => choose(name)}>
      ${all.includes(name) ? html`<${Name} name=${name} />` : html`<span>New ${one} ${quoted(name)}</span>`}
      ${at === active ? html`<kbd>Enter</kbd>` : !all.includes(name) && html`<kbd>Shift Enter</kbd>`}
    </li>`;
  let invitation = all.length ? `Type to find a ${one}, or to add one` : `Type the name of a ${one} for this row`;
  if (all.length > KEYS.length) invitation = `Type to find any of the ${all.length} ${many}, or to add one`;
  return html`
    <div class="finder" tabindex="-1">
      <input ref=${field} value=${text} dir="auto" role="combobox" autocomplete="off" autocapitalize="off"
        aria-label=${`Find or add a ${one}`} aria-expanded=${String(options.length > 0)} aria-controls="options"
        aria-activedescendant=${typed ? `option-${active}` : undefined} placeholder=${invitation}
        onInput=${(event) => type(event.target.value)} onKeyDown=${onKeyDown} />
      ${options.length > 0 && html`<ul id="options" role="listbox">${options.map(option)}</ul>`}
    </div>`;
}
