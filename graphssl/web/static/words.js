// Numbers and labels as the page words them.

export const whole = (count) => count.toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;

/** A share that is never rounded to none or all, unless it is. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

/** A computed number, to about three digits. */
export const amount = (value) =>
  value?.toLocaleString("en", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

export function labelText(label) {
  if (Array.isArray(label)) return label.length ? label.join(", ") : "no tags";
  return typeof label === "number" ? label.toLocaleString("en", { maximumSignificantDigits: 15 }) : label;
}

/** A name within a sentence. The marks keep right-to-left text from reordering the words around it. */
export const quoted = (label) => `“\u2068${labelText(label)}\u2069”`;

export const TASKS = {
  classes: { one: "class", many: "classes", error: "error", showError: percent },
  tags: { one: "tag", many: "tags", error: "share of wrong or missing tags", showError: percent },
  numbers: { one: "number", many: "numbers", error: "mean absolute error", showError: amount },
};

/** For comparing names: without case and accents, and with spaces for the marks that join words. */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[\s_-]+/g, " ")
    .toLowerCase()
    .trim();
