import { useSize } from "../hooks.js";
import { html } from "../preact.js";

const HEIGHT = 210;
const MARGIN = { top: 10, right: 18, bottom: 42, left: 56 };

/** Round values from `low` to at least `high`, at most about five steps apart. */
function ticks(low, high) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-9);
  const count = Math.max(Math.ceil(high / step - 1e-9) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** A line through `points` ({x, y}), with a band where they have `low` and `high`, and a dot at each of `marks`. */
export function Chart({ points, marks = points, from = 0, xTitle, showX, showY, description }) {
  const [element, { width }] = useSize();
  const xTicks = ticks(from, Math.max(...points.map((point) => point.x)) || 5);
  const yTicks = ticks(0, Math.max(...points.map((point) => point.high ?? point.y)));
  const along = (values, value) => (value - values[0]) / (values.at(-1) - values[0]);
  const x = (value) => MARGIN.left + along(xTicks, value) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => HEIGHT - MARGIN.bottom - along(yTicks, value) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const trace = (field) => points.map((point) => `${x(point.x)},${y(point[field] ?? point.y)}`);
  const yTick = (value) => html`
    <line class="rule" x1=${MARGIN.left} x2=${width - MARGIN.right} y1=${y(value)} y2=${y(value)} />
    <text x=${MARGIN.left - 8} y=${y(value) + 4} text-anchor="end">${showY(value)}</text>`;
  const xTick = (value) => html`<text x=${x(value)} y=${y(0) + 17} text-anchor="middle">${showX(value)}</text>`;
  const mark = (point) => html`
    ${points.length === 1 && html`<line class="whisker" x1=${x(point.x)} x2=${x(point.x)} y1=${y(point.low)} y2=${y(point.high)} />`}
    <circle cx=${x(point.x)} cy=${y(point.y)} r="4"><title>${showX(point.x)}: ${showY(point.y)}</title></circle>`;
  return html`
    <div ref=${element} class="chart">
      ${
        width > 0 &&
        html`
        <svg width=${width} height=${HEIGHT} role="img" aria-label=${description}>
          ${yTicks.map(yTick)}${xTicks.map(xTick)}
          <text x=${(MARGIN.left + width - MARGIN.right) / 2} y=${HEIGHT - 4} text-anchor="middle">${xTitle}</text>
          <polygon class="band" points=${[...trace("low"), ...trace("high").reverse()].join(" ")} />
          <polyline class="line" points=${trace("y").join(" ")} />
          ${marks.map(mark)}
        </svg>`
      }
    </div>`;
}
