// The map of the rows: move, zoom, point at a row, or draw around a region.
import { useAnswer, useSize } from "../hooks.js";
import { html, useEffect, useMemo, useRef, useState } from "../preact.js";
import { colorOf, css, names, rampColor } from "../state/names.js";
import { decoded, server } from "../state/server.js";
import { amount } from "../words.js";
import { drawMap, projection, rowNear, shuffled } from "./map-drawing.js";
import { Name, openRow, RowInBrief, Status } from "./row.js";
import { Busy, Failed } from "./states.js";

const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const MOST_ZOOM = 200;
const REACH = 10;
const MOST_IN_LEGEND = 12;
const darkness = matchMedia("(prefers-color-scheme: dark)");
const INKS = {
  light: { ground: [255, 255, 255], unknown: [160, 168, 180], ring: [28, 34, 44] },
  dark: { ground: [28, 32, 39], unknown: [110, 118, 132], ring: [240, 243, 248] },
};

/** `matches` has a bit for each row that stands out, or is null. `onRegion` gets a polygon in the unit square. */
export function RowMap({ matches, region, onRegion }) {
  const { has_map, edition, revisions } = server.use();
  const { all } = names.use();
  const layout = useAnswer("map", {}, `${edition} ${has_map}`);
  const coloring = useAnswer("colors", {}, revisions.predictions).answer;
  const places = layout.answer?.places;
  const points = useMemo(() => places && shuffled(new Uint16Array(decoded(places).buffer)), [places]);
  const paint = useMemo(() => coloring && readColors(coloring), [coloring, all]);
  const scene = useMemo(() => points && paint && { points, ...paint, matches }, [points, paint, matches]);
  if (!scene) {
    return layout.error ? html`<${Failed} error=${layout.error} />` : html`<${Busy} title="Laying out the map" />`;
  }
  return html`<${Plane} scene=${scene} region=${region} onRegion=${onRegion} /><${Legend} range=${coloring.range} hasRings=${scene.hasRings} />`;
}

function readColors({ codes, labelled, has_rings, names: list, range, shades }) {
  const ramp = () => Array.from({ length: shades }, (_, at) => rampColor(at / (shades - 1)));
  const colors = range ? ramp() : list.map(colorOf);
  return { codes: new Int16Array(decoded(codes).buffer), labelled: decoded(labelled), colors, hasRings: has_rings };
}

function Plane({ scene, region, onRegion }) {
  const [frame, size] = useSize();
  const canvas = useRef();
  const dots = useRef([]);
  const [view, setView] = useState(WHOLE);
  const [isSelecting, setSelecting] = useState(true);
  const [drag, setDrag] = useState(null);
  const [pointed, setPointed] = useState(null);
  const { across, down, left, top, toMap } = projection(view, size);

  useEffect(() => {
    if (!size.width) return;
    function draw() {
      dots.current = drawMap(canvas.current, scene, view, size, darkness.matches ? INKS.dark : INKS.light);
    }
    draw();
    darkness.addEventListener("change", draw);
    return () => darkness.removeEventListener("change", draw);
  }, [scene, view, size]);

  const placeOf = (event) => [event.offsetX, event.offsetY];
  const move = (x, y) => setView({ ...view, x: view.x + x / across, y: view.y + y / down });
  function zoomBy(factor, [x, y] = [view.x, view.y]) {
    const zoom = Math.min(view.zoom * factor, MOST_ZOOM);
    const kept = view.zoom / zoom;
    setView(zoom <= 1 ? WHOLE : { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, zoom });
    setPointed(null);
  }
  function onWheel(event) {
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 400), toMap(placeOf(event)));
  }
  function onPointerDown(event) {
    canvas.current.setPointerCapture(event.pointerId);
    setDrag({ path: [placeOf(event)], isLasso: isSelecting !== event.shiftKey && event.button === 0 });
    setPointed(null);
  }
  function onPointerMove(event) {
    const place = placeOf(event);
    if (!drag) return setPointed({ row: rowNear(dots.current, place, REACH), place });
    const [x, y] = drag.path.at(-1);
    if (Math.hypot(place[0] - x, place[1] - y) < 4) return;
    if (!drag.isLasso) move(x - place[0], y - place[1]);
    setDrag({ ...drag, path: [...drag.path, place] });
  }
  function onPointerUp(event) {
    if (drag?.path.length === 1) openRow(rowNear(dots.current, placeOf(event), REACH));
    else if (drag?.isLasso && drag.path.length > 2) onRegion(drag.path.map(toMap));
    setDrag(null);
  }
  function onKeyDown(event) {
    const { width, height } = size;
    const corners = [
      [0, 0],
      [width, 0],
      [width, height],
      [0, height],
    ];
    const action = {
      ArrowLeft: () => move(-60, 0),
      ArrowRight: () => move(60, 0),
      ArrowUp: () => move(0, -60),
      ArrowDown: () => move(0, 60),
      "+": () => zoomBy(1.5),
      "=": () => zoomBy(1.5),
      "-": () => zoomBy(1 / 1.5),
      Enter: () => onRegion(corners.map(toMap)),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
  const outline = drag?.isLasso ? drag.path : region?.map(([x, y]) => [left + x * across, top + y * down]);
  const tool = (isForSelecting, title) => html`
    <button aria-pressed=${String(isSelecting === isForSelecting)} onClick=${() => setSelecting(isForSelecting)}>${title}</button>`;
  return html`
    <div class="map-tools">
      <span class="segments" role="group" aria-label="What dragging does">${tool(true, "Select")}${tool(false, "Move")}</span>
      <small>${isSelecting ? "Draw around some rows, or click one." : "Drag to move, or click a row."}</small>
      <span class="segments">
        <button aria-label="Zoom out" onClick=${() => zoomBy(1 / 1.5)}>−</button>
        <button aria-label="Zoom in" onClick=${() => zoomBy(1.5)}>+</button>
        <button onClick=${() => setView(WHOLE)}>Fit</button>
      </span>
    </div>
    <div ref=${frame} class=${isSelecting ? "map selecting" : "map"}>
      <canvas ref=${canvas} tabindex="0" role="application"
        aria-label="Map of the rows. Arrow keys move it, plus and minus zoom, and Enter selects the rows in view."
        ...${{ onWheel, onPointerDown, onPointerMove, onPointerUp, onKeyDown }}
        onPointerLeave=${() => setPointed(null)} onPointerCancel=${() => setDrag(null)} />
      ${outline && html`<svg aria-hidden="true"><polygon points=${outline.join(" ")} /></svg>`}
      ${Number.isInteger(pointed?.row) && html`<${Tip} ...${pointed} size=${size} />`}
    </div>`;
}

function Tip({ row, place: [x, y], size }) {
  const { answer, isCurrent } = useAnswer("cards", { rows: [row] });
  if (!(answer && isCurrent)) return null;
  const side = x < size.width / 2 ? { left: `${x + 14}px` } : { right: `${size.width - x + 14}px` };
  const end = y < size.height / 2 ? { top: `${y + 14}px` } : { bottom: `${size.height - y + 14}px` };
  const [card] = answer.cards;
  return html`<div class="tip" style=${{ ...side, ...end }}><${RowInBrief} card=${card} /><${Status} card=${card} /></div>`;
}

function Legend({ range, hasRings }) {
  const { all } = names.use();
  const ramp = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map((share) => css(rampColor(share)))})`;
  return html`
    <div class="legend">
      ${range && html`<span>${amount(range[0])} <i class="ramp" style=${{ background: ramp }} /> ${amount(range[1])}</span>`}
      ${all.slice(0, MOST_IN_LEGEND).map((name) => html`<${Name} name=${name} />`)}
      ${all.length > MOST_IN_LEGEND && html`<small>and ${all.length - MOST_IN_LEGEND} more</small>`}
      <small>${hasRings ? "Colours are predictions. A ring marks a label." : "Colours are labels or predictions."}</small>
    </div>`;
}
