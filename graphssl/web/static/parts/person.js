// The name under which this tab labels, and the way to change it.
import { html, useState } from "../preact.js";
import { handOverTo, outbox } from "../state/outbox.js";
import { person } from "../state/person.js";
import { Dialog } from "./dialog.js";

export function Person() {
  const [isOpen, setOpen] = useState(false);
  const isWaiting = outbox.use().pending.length > 0;
  const name = person();
  function submit(event) {
    event.preventDefault();
    handOverTo(event.target.elements.person.value.trim());
    setOpen(false);
  }
  return html`
    <button class="quiet person" title="Who is labelling" aria-label=${`Labelling as ${name ?? "nobody"}`} onClick=${() => setOpen(true)}>
      <span>${name ? html`as <bdi>${name}</bdi>` : "Your name"}</span>
    </button>
    ${
      isOpen &&
      html`
      <${Dialog} title="Who is labelling?" onClose=${() => setOpen(false)}>
        <form class="stack" onSubmit=${submit}>
          <label>Your name
            <input name="person" data-focus required pattern=".*\\S.*" maxlength="60" dir="auto" placeholder=${name} />
          </label>
          <p class="hint">The log keeps it with each label that you give in this tab from now on. Once several people
            have labelled, Review compares them. ${isWaiting && "Wait until all is saved."}</p>
          <p><button class="primary" disabled=${isWaiting}>Label under this name</button></p>
        </form>
      <//>`
    }`;
}
