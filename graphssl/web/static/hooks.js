import { useEffect, useLayoutEffect, useRef, useState } from "./preact.js";
import { ask, server } from "./state/server.js";

/**
 * The server's answer to a question, asked again when the question or `revision` changes.
 * One request is under way at a time, and the last answer stays until the next has come.
 */
export function useAnswer(path, body, revision) {
  const { connection } = server.use();
  const question = JSON.stringify(body);
  const [found, setFound] = useState({});
  const [isAsking, setAsking] = useState(false);
  const isStale = found.question !== question || found.revision !== revision || found.connection !== connection;
  useEffect(() => {
    if (!isStale || isAsking) return;
    setAsking(true);
    ask(path, body)
      .then(
        (answer) => ({ answer }),
        (error) => (error.status ? { error } : { error, answer: found.answer }),
      )
      .then((outcome) => {
        setFound({ ...outcome, question, revision, connection });
        setAsking(false);
      });
  });
  return { answer: found.answer, error: found.error, isCurrent: found.question === question };
}

/** A request that a button starts. `run` resolves to the answer, or to nothing if it failed. */
export function useRequest(path) {
  const [status, setStatus] = useState({});
  async function run(body) {
    setStatus({ isBusy: true });
    try {
      const answer = await ask(path, body);
      setStatus({});
      return answer;
    } catch (error) {
      setStatus({ error });
    }
  }
  return { run, ...status };
}

/**
 * Shortcuts for as long as the element in the returned ref is shown and no dialog covers it.
 * The handler gets the event, and whether a field has the key. It returns true if it took the key.
 */
export function useKeys(handler) {
  const element = useRef();
  const latest = useRef();
  latest.current = handler;
  useLayoutEffect(() => {
    function listen(event) {
      const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
      const isCovered = dialog && !dialog.contains(element.current);
      if (isCovered || event.defaultPrevented || event.isComposing || event.altKey) return;
      const isInField = event.target.matches("input:not([type=checkbox])");
      // A key that is held down must not label row after row.
      if (!event.repeat && latest.current(event, isInField)) event.preventDefault();
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return element;
}

/** A ref, and the size of its element in CSS pixels. */
export function useSize() {
  const element = useRef();
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      setSize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) });
    });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, size];
}
