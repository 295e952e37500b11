// Who is labelling in this tab.
import { server } from "./server.js";
import { recall, remember } from "./storage.js";

// A server that is started with another `--by` starts afresh.
const slot = () => `by:${server.get().by}`;

/** The name for the log. A tab keeps its own, and a new tab starts with the browser's last. */
export function person() {
  if (!sessionStorage.getItem(slot())) sessionStorage.setItem(slot(), recall(slot()) ?? server.get().by ?? "");
  return sessionStorage.getItem(slot()) || null;
}

export function setPerson(name) {
  sessionStorage.setItem(slot(), name);
  remember(slot(), name);
}
