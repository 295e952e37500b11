// Questions to the server, and its state as last heard.
import { createStore } from "./store.js";

export const RETRY_MS = 1000;

/** What `/api/state` answers, with `connection`: "open", "lost", or "refused" if the server has another token. */
export const server = createStore({ connection: "open", phase: "opening", work: [], names: [], notices: [] });

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The answer to a request. An error has the response's `status`, or none if the server did not answer. */
export async function ask(path, body = {}) {
  let response;
  let answer;
  try {
    const headers = { "Content-Type": "application/json" };
    const { table, edition } = server.get();
    const content = JSON.stringify({ table, edition, ...body });
    response = await fetch(`api/${path}`, { method: "POST", headers, body: content });
    answer = await response.text();
  } catch {
    throw new Error("graphssl does not answer.");
  }
  if (!response.ok) throw Object.assign(new Error(answer), { status: response.status });
  return JSON.parse(answer);
}

/** Bytes that the server sent in base64. */
export function decoded(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

/** Keep `server` up to date. The server holds each request until it has news. */
export async function followServer() {
  for (;;) {
    // A browser has few connections for each server, so hidden tabs leave them to the others.
    while (document.hidden && server.get().revision) await pause(RETRY_MS / 5);
    const { connection, revision, table } = server.get();
    try {
      const state = await ask("state", { after: connection === "open" ? revision : null });
      if (table && state.table !== table) return location.reload();
      server.set({ ...state, connection: "open" });
    } catch (error) {
      server.set({ connection: error.status === 403 ? "refused" : "lost" });
      await pause(RETRY_MS);
    }
  }
}
