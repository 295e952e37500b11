// Tables of figures. On a phone each line becomes a block, and a cell shows its `data-title`.
import { html } from "../preact.js";
import { percent } from "../words.js";

/** A table's cell with a share and its interval. `hasBar` also draws them. */
export function Rate({ title, rate: [value, low, high], hasBar }) {
  if (value === null) return html`<td data-title=${title}>–</td>`;
  const at = (share) => `${100 * share}%`;
  const bar = html`
    <span class="interval" aria-hidden="true">
      <i style=${{ left: at(low), right: at(1 - high) }} /><b style=${{ left: at(value) }} />
    </span>`;
  return html`
    <td data-title=${title}>
      ${percent(value)} ${low < high && html`<small>${percent(low)} to ${percent(high)}</small>`}${hasBar && bar}
    </td>`;
}

export const Table = ({ titles, children }) => html`
  <table>
    <thead><tr>${titles.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
    <tbody>${children}</tbody>
  </table>`;
