import { useKeys } from "../hooks.js";
import { html, useState } from "../preact.js";
import { Dialog } from "./dialog.js";

const KEYS = [
  ["1 … 9, 0", "Give that class, or switch that tag on or off"],
  ["Enter", "Take the marked class, or save the tags or the number"],
  ["A letter", "Find a class or a tag by name, or add one"],
  ["/", "The same, for a name that starts with a digit"],
  ["→", "Skip the row"],
  ["Ctrl Z", "Undo"],
  ["Tab", "Go to the next button, field or link"],
  ["Arrows, +, −", "On the map: move and zoom. Enter selects the rows in view"],
  ["?", "Show these keys"],
];

export function Help() {
  const [isOpen, setOpen] = useState(false);
  useKeys((event, isInField) => {
    const isMeant = event.key === "?" && !isInField;
    if (isMeant) setOpen(true);
    return isMeant;
  });
  return html`
    <button class="quiet help" onClick=${() => setOpen(true)}>Keys <kbd>?</kbd></button>
    ${
      isOpen &&
      html`
      <${Dialog} title="Keys" onClose=${() => setOpen(false)}>
        <dl class="keys">${KEYS.map(([key, meaning]) => html`<dt><kbd>${key}</kbd></dt><dd>${meaning}</dd>`)}</dl>
      <//>`
    }`;
}
