import { html, useLayoutEffect, useRef } from "../preact.js";

/** A modal dialog, for as long as it is rendered. Escape and a click outside it call `onClose`. */
export function Dialog({ title, onClose, isWide, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    const dialog = element.current;
    dialog.showModal();
    (dialog.querySelector("[data-focus]") ?? dialog.querySelector("h2")).focus();
    return () => {
      dialog.close();
      opener.focus();
      // A button that was clicked has given up the focus, and one that has gone with its row cannot have it.
      requestAnimationFrame(() => {
        if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
      });
    };
  }, []);
  function cancel(event) {
    event.preventDefault();
    onClose();
  }
  return html`
    <dialog ref=${element} class=${isWide ? "wide" : ""} aria-label=${title} oncancel=${cancel}
      onPointerDown=${(event) => event.target === element.current && onClose()}>
      <div class="sheet">
        <header>
          <h2 tabindex="-1">${title}</h2>
          <button class="quiet" onClick=${onClose}>Close <kbd>Esc</kbd></button>
        </header>
        ${children}
      </div>
    </dialog>`;
}
