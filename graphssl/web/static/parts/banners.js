// Whether all is saved, and what stands in the way.
import { html, useState } from "../preact.js";
import { outbox, settleRefused } from "../state/outbox.js";
import { server } from "../state/server.js";
import { counted } from "../words.js";

export function SaveStatus() {
  const { pending, refused, delay } = outbox.use();
  const { connection, version, modelled, is_fitting } = server.use();
  let [kind, text] = ["saved", "All saved"];
  if (connection !== "open") [kind, text] = ["unsaved", "Not connected"];
  if (pending.length) [kind, text] = ["saving", "Saving…"];
  if (delay || refused.length) [kind, text] = ["unsaved", `${pending.length + refused.length} not saved`];
  return html`
    <span class="save-status" data-version=${version} data-modelled=${modelled}>
      <small class=${is_fitting && connection === "open" ? "fitting shown" : "fitting"}>Updating predictions…</small>
      <span class=${kind}>${text}</span>
    </span>`;
}

export function Banners() {
  const { connection, failure, notices, phase } = server.use();
  const { pending, refused, delay } = outbox.use();
  const [dismissed, setDismissed] = useState([]);
  const unread = notices.filter((notice) => !dismissed.includes(notice));
  const kept = pending.length
    ? `This browser keeps ${counted(pending.length, "unsaved decision")}, and will save them then.`
    : "";
  const alert = (title, content) =>
    html`<div class="banner alarm" role="alert"><div><b>${title}</b> ${content}</div></div>`;
  return html`
    ${connection === "lost" && phase !== "failed" && alert("graphssl has stopped.", html`Run <code>graphssl serve</code> again as before. ${kept}`)}
    ${connection === "refused" && alert("graphssl was restarted.", `Open the new address that it printed. ${kept}`)}
    ${connection === "open" && delay && alert("Your labels cannot be saved now.", `${delay} This browser keeps them, and tries again.`)}
    ${phase === "ready" && failure && alert("The predictions are not up to date.", failure)}
    ${
      refused.length > 0 &&
      html`
      <div class="banner alarm" role="alert">
        <div>${refused.map(({ words, reason }) => html`<p><b>Not saved: ${words}.</b> ${reason}</p>`)}</div>
        <button onClick=${() => settleRefused(true)}>Try again</button>
        <button onClick=${() => settleRefused(false)}>Dismiss</button>
      </div>`
    }
    ${
      unread.length > 0 &&
      html`
      <div class="banner" role="status">
        <div>${unread.map((notice) => html`<p>${notice}</p>`)}</div>
        <button onClick=${() => setDismissed(notices)}>Dismiss</button>
      </div>`
    }`;
}
