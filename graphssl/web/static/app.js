// The frame of the page, and which view it shows.
import { Banners, SaveStatus } from "./parts/banners.js";
import { Help } from "./parts/help.js";
import { LastDecision } from "./parts/labeller.js";
import { Person } from "./parts/person.js";
import { RowDialog } from "./parts/row-dialog.js";
import { Busy, Failed } from "./parts/states.js";
import { html, render, useEffect, useErrorBoundary, useRef, useState } from "./preact.js";
import { followNames } from "./state/names.js";
import { resumeSending } from "./state/outbox.js";
import { followServer, server } from "./state/server.js";
import { ExploreView } from "./views/explore.js";
import { LabelView } from "./views/label.js";
import { ProgressView } from "./views/progress.js";
import { ReviewView } from "./views/review.js";
import { SignOffView } from "./views/sign-off.js";
import { SourcesView } from "./views/sources.js";

const VIEWS = [
  { title: "Label", routes: ["label", "grid", "find"], view: LabelView },
  { title: "Progress", routes: ["progress"], view: ProgressView },
  { title: "Explore", routes: ["explore"], view: ExploreView },
  { title: "Sources", routes: ["sources"], view: SourcesView, notFor: "numbers" },
  { title: "Review", routes: ["review"], view: ReviewView },
  { title: "Sign off", routes: ["sign-off", "audit"], view: SignOffView },
];

function App() {
  const { phase, file, target, task, failure } = server.use();
  const [hash, setHash] = useState(location.hash);
  const main = useRef();
  const [route, query] = hash.slice(1).split("?");
  const current = VIEWS.find(({ routes }) => routes.includes(route)) ?? VIEWS[0];
  useEffect(() => {
    addEventListener("hashchange", () => {
      setHash(location.hash);
      // The keys then belong to the view, and not to the link that led to it.
      main.current.focus({ preventScroll: true });
      scrollTo(0, 0);
    });
  }, []);
  useEffect(() => {
    document.title = [current.title, file, "graphssl"].filter(Boolean).join(" · ");
  }, [current, file]);
  const tab = ({ title, routes }) => html`
    <a href=${`#${routes[0]}`} aria-current=${title === current.title ? "page" : undefined}>${title}</a>`;
  return html`
    <header class="top">
      <h1><img src="icon.svg" alt="graphssl" /><bdi>${file}</bdi><small><bdi>${target}</bdi></small></h1>
      <nav aria-label="Views">${VIEWS.filter(({ notFor }) => !notFor || notFor !== task).map(tab)}</nav>
      <div class="corner"><${SaveStatus} />${phase === "ready" && html`<${Person} />`}<${Help} /></div>
    </header>
    <div class="banners"><${Banners} /></div>
    <main ref=${main} tabindex="-1">
      ${phase === "opening" && html`<${Busy} title="Opening the table" />`}
      ${phase === "failed" && html`<${Failed} title="The table could not be opened" error=${{ message: failure }} />`}
      ${phase === "ready" && html`<${View} key=${hash} view=${current.view} route=${route} query=${query} />`}
    </main>
    ${phase === "ready" && html`<${LastDecision} /><${RowDialog} />`}`;
}

function View({ view, route, query }) {
  const [error] = useErrorBoundary(reportError);
  if (error)
    return html`<${Failed} title="This view has failed. Your labels are safe: reload the page" error=${error} />`;
  return html`<${view} route=${route} parameters=${new URLSearchParams(query)} />`;
}

const stopWaiting = server.watch(() => {
  if (server.get().phase !== "ready") return;
  stopWaiting();
  followNames();
  resumeSending();
});
// After a click with the mouse, Enter must label the row, and not press that button again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
followServer();
render(html`<${App} />`, document.body);
