// In presentation mode, the keys that a presentation clicker sends go to the next or the previous slide.
const DIRECTION_BY_KEY = {PageDown: 1, ArrowRight: 1, ArrowDown: 1, " ": 1, PageUp: -1, ArrowLeft: -1, ArrowUp: -1};

// Returns a callback to run after each render.
export function watchClicker(root, send) {
  const main = root.querySelector("main");
  const isPresenting = () => root.matches(".present:not(:has(dialog[open]))");
  const focusMain = () => main.focus({preventScroll: true});
  let wasPresenting = false;

  // A control that has keyboard focus keeps the keys that operate it.
  function isControlKey({key, target}) {
    if (target === main || target.ariaDisabled === "true") return false;
    if (target.matches("button, summary")) return key === " ";
    return !key.startsWith("Page");
  }

  // The browser blurs a hidden or disabled element only at its next rendering step, which is after the render.
  function hasLostFocus() {
    const focusedElement = root.getRootNode().activeElement;
    if (!focusedElement) return document.activeElement === document.body;
    return focusedElement.disabled || !focusedElement.checkVisibility({visibilityProperty: true});
  }

  root.addEventListener("keydown", (event) => {
    if (!isPresenting() || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") send({do: "set", key: "present", value: "0"});
    const direction = DIRECTION_BY_KEY[event.key];
    if (!direction || isControlKey(event)) return;
    event.preventDefault();
    send({do: "turn", value: direction});
  });
  // A control that was clicked with the mouse gives up focus, so that the clicker keeps working.
  root.addEventListener("click", ({target, detail: clickCount}) => {
    const needsKeyboard = target.closest("select, textarea, [type=text]");
    if (isPresenting() && clickCount > 0 && !needsKeyboard) focusMain();
  });

  return () => {
    if (isPresenting() && (!wasPresenting || hasLostFocus())) focusMain();
    wasPresenting = isPresenting();
  };
}
