// What the browser keeps for this table, through reloads and restarts.
import { server } from "./server.js";

const fullName = (name) => `graphssl:${server.get().table}:${name}`;

export const recall = (name) => JSON.parse(localStorage.getItem(fullName(name)));

export const forget = (name) => localStorage.removeItem(fullName(name));

export function recallAll(prefix) {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(fullName(prefix)));
  return names.map((name) => JSON.parse(localStorage.getItem(name)));
}

export function remember(name, value) {
  try {
    localStorage.setItem(fullName(name), JSON.stringify(value));
  } catch {
    // The storage is full. The tab still holds the value, and asks before it closes with unsaved labels.
  }
}
