// What a part of the page shows when it has nothing else to show.
import { html } from "../preact.js";
import { server } from "../state/server.js";

export const Empty = ({ title, children }) => html`
  <div class="state"><h2>${title}</h2>${children}</div>`;

function timeLeft(seconds) {
  if (seconds < 55) return `${5 * Math.max(1, Math.ceil(seconds / 5))} seconds`;
  const minutes = Math.round(seconds / 60);
  return minutes === 1 ? "a minute" : `${minutes} minutes`;
}

export function Busy({ title }) {
  const work = server.use().work.at(-1);
  const bar = work?.total ? html`<progress max=${work.total} value=${work.done} />` : html`<progress />`;
  // A screen reader would read out each new estimate.
  const left = work?.seconds_left > 0 && html`<span aria-live="off">: about ${timeLeft(work.seconds_left)} left</span>`;
  return html`<div class="state busy" role="status"><h2>${title}</h2>${bar}<p>${work?.what}${left}</p></div>`;
}

export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error.message}</p>`;

export const Failed = ({ title = "This could not be shown", error }) => html`
  <div class="state"><h2>${title}</h2><${Problem} error=${error} /></div>`;

/** Why there is no model, for a view that needs one. */
export function NoModel() {
  const { needs, failure } = server.use();
  if (failure) return html`<${Failed} title="The model could not be fitted" error=${{ message: failure }} />`;
  if (!needs) return html`<${Busy} title="Fitting the model" />`;
  return html`
    <${Empty} title="There is no model yet">
      <p>Nothing is predicted until ${needs}.</p>
      <a class="button primary" href="#label">Label some rows</a>
    <//>`;
}
