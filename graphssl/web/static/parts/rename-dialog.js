import { useRequest } from "../hooks.js";
import { html, useState } from "../preact.js";
import { handOver, names } from "../state/names.js";
import { noteSaved, outbox } from "../state/outbox.js";
import { person } from "../state/person.js";
import { server } from "../state/server.js";
import { quoted, TASKS } from "../words.js";
import { Dialog } from "./dialog.js";
import { Problem } from "./states.js";

/** Renames a class or tag. A name that exists merges the two. */
export function RenameDialog({ old, onClose }) {
  const { all } = names.use();
  const { one } = TASKS[server.use().task];
  const [text, setText] = useState("");
  const request = useRequest("rename");
  // A label that is saved after the renaming would bring the old name back.
  const isWaiting = outbox.use().pending.length > 0;
  const name = text.trim();
  const isMerge = all.includes(name) && name !== old;
  async function submit(event) {
    event.preventDefault();
    handOver(old, name);
    const answer = await request.run({ old, new: name, by: person() });
    if (!answer) return;
    noteSaved(
      answer.event,
      `${isMerge ? "Merged" : "Renamed"} ${quoted(old)} ${isMerge ? "into" : "to"} ${quoted(name)}`,
    );
    onClose();
  }
  return html`
    <${Dialog} title=${`Rename or merge ${quoted(old)}`} onClose=${onClose}>
      <form class="stack" onSubmit=${submit}>
        <label>A new name, or the ${one} to merge it into
          <input data-focus required dir="auto" list="other-names" autocomplete="off" value=${text}
            onInput=${(event) => setText(event.target.value)} />
        </label>
        <datalist id="other-names">${all.map((each) => each !== old && html`<option value=${each} />`)}</datalist>
        <p class="hint">This changes every label of the ${one}. ${isWaiting ? "Wait until all is saved." : "You can undo it."}</p>
        <${Problem} error=${request.error} />
        <p><button class="primary" disabled=${request.isBusy || isWaiting || name === old}>${isMerge ? "Merge" : "Rename"}</button></p>
      </form>
    <//>`;
}
