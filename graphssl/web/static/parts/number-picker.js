import { html, useLayoutEffect, useRef } from "../preact.js";
import { server } from "../state/server.js";
import { amount } from "../words.js";

const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?$/i;
const LIKE_THOUSANDS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;

/** What is wrong with a typed number, or nothing. Both a point and a comma mark the decimals. */
function fault(text, decimal) {
  if (!PLAIN.test(text)) return "Type a plain number, such as 1250 or 0.75.";
  const mark = text.match(LIKE_THOUSANDS)?.[1];
  if (!mark || (mark === "." && decimal !== ",")) return "";
  return `Type ${text.replace(mark, "")} if you mean thousands, or ${text}0 if you mean decimals.`;
}

export function NumberPicker({ guess, onPick }) {
  const { decimal, sign } = server.use();
  const field = useRef();
  useLayoutEffect(() => field.current.focus({ preventScroll: true }), []);
  const typed = () => field.current.value.replace(sign, "").replace("−", "-").trim();
  function submit(event) {
    event.preventDefault();
    onPick(Number(typed().replace(",", ".")));
  }
  return html`
    <form class="field-and-button" onSubmit=${submit}>
      <input ref=${field} data-focus required autocomplete="off" aria-label="The number"
        placeholder=${sign ? `Type the number, in ${sign}` : "Type the number"}
        onInput=${() => field.current.setCustomValidity(fault(typed(), decimal))} />
      <button class="primary">Save <kbd>Enter</kbd></button>
      ${guess && html`<p class="hint">The model expects about ${amount(guess.label)}, and probably ${amount(guess.low)} to ${amount(guess.high)}.</p>`}
    </form>`;
}
