// The classes or tags in a lasting order, which gives each its key and its colour.
import { outbox, unseen } from "./outbox.js";
import { server } from "./server.js";
import { recall, remember } from "./storage.js";
import { createStore } from "./store.js";

// Red, green and blue. They stand out on both a light and a dark ground.
const PALETTE = [
  [66, 128, 224],
  [238, 138, 42],
  [46, 166, 118],
  [222, 78, 92],
  [155, 108, 220],
  [58, 182, 206],
  [204, 176, 36],
  [230, 122, 190],
  [160, 112, 78],
  [134, 184, 66],
];
const RAMP = [
  [94, 60, 153],
  [59, 110, 176],
  [36, 156, 148],
  [110, 196, 92],
  [236, 204, 44],
];
const GOLDEN_ANGLE = 2.39996;

/** `all` has the names in order, and `places` the place of each. */
export const names = createStore({ all: [], places: new Map() });

export function followNames() {
  server.watch(update);
  outbox.watch(update);
  update();
}

/** Give a new name the place of an old one. */
export function handOver(old, name) {
  const order = recall("order") ?? [];
  if (names.get().places.has(name)) return;
  remember(
    "order",
    order.filter((each) => each !== name).flatMap((each) => (each === old ? [old, name] : [each])),
  );
}

export function colorOf(name) {
  const place = names.get().places.get(name) ?? 0;
  const around = (third) => Math.cos(place * GOLDEN_ANGLE + (third * 2 * Math.PI) / 3);
  return PALETTE[place] ?? [0, 1, 2].map((third) => Math.round(125 + 18 * (place % 3) + 85 * around(third)));
}

/** The colour of a number that lies this share of the way from the low to the high end. */
export function rampColor(share) {
  const place = share * (RAMP.length - 1);
  const below = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[below].map((part, at) => Math.round(part + (place - below) * (RAMP[below + 1][at] - part)));
}

export const css = (color) => `rgb(${color.join(" ")})`;

function update() {
  const typed = unseen().flatMap((decision) => decision.body.labels?.flat() ?? []);
  const known = server.get().names.map((each) => each.name);
  const present = new Set(server.get().task === "numbers" ? [] : [...known, ...typed.filter((name) => name !== null)]);
  const kept = recall("order") ?? [];
  const order = [...new Set([...kept, ...present])];
  if (order.length > kept.length) remember("order", order);
  const all = order.filter((name) => present.has(name));
  if (JSON.stringify(all) !== JSON.stringify(names.get().all)) {
    names.set({ all, places: new Map(all.map((name, place) => [name, place])) });
  }
}
