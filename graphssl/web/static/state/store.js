import { useLayoutEffect, useReducer } from "../preact.js";

/** An object that outlives the components. `use` reads it in one, which is drawn again when it changes. */
export function createStore(initial) {
  let value = initial;
  const listeners = new Set();
  function watch(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    watch,
    get: () => value,
    set(change) {
      value = { ...value, ...change };
      for (const listener of [...listeners]) listener();
    },
    use() {
      const [, redraw] = useReducer((count) => count + 1, 0);
      useLayoutEffect(() => watch(redraw), []);
      return value;
    },
  };
}
