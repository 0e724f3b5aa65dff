// Hovering over a tree node highlights its region on the map, and the reverse. Python names and positions both.

function findRegion({target, clientX, clientY}) {
  const containsPointer = (element) => {
    const {left, right, top, bottom} = element.getBoundingClientRect();
    return clientX >= left && clientX <= right && clientY >= top && clientY <= bottom;
  };
  const leaves = [...(target.closest(".stage")?.querySelectorAll("[data-leaf]") ?? [])];
  return target.closest("[data-region]") ?? leaves.findLast(containsPointer);
}

// Returns a callback to run after each render.
export function watchRegions(root) {
  let pointer = null;

  // An overlay covers its chart's frame, whose position only BokehJS knows.
  function positionOverlays() {
    for (const overlay of root.querySelectorAll(".regions")) {
      const frame = overlay.parentNode.querySelector("[data-chart]").chart?.view?.frame.bbox;
      if (!frame) continue;
      const {left, top, width, height} = frame;
      overlay.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    }
  }

  function updateHighlight() {
    positionOverlays();
    const regionName = pointer && findRegion(pointer)?.dataset.region;
    for (const element of root.querySelectorAll("[data-region]")) {
      element.classList.toggle("lit", element.dataset.region === regionName);
    }
  }

  function trackPointer({type, target, buttons, clientX, clientY}) {
    // Focus that comes from a click follows a pointerdown, which has set the highlight.
    if (type === "focusin" && !target.matches(":focus-visible")) return;
    const isDraggingSplit = buttons && target.closest("[data-pointer~=drag]");
    pointer = isDraggingSplit ? null : {target, clientX, clientY};
    updateHighlight();
  }

  for (const type of ["pointermove", "pointerdown", "focusin"]) root.addEventListener(type, trackPointer);
  root.addEventListener("pointerleave", ({pointerType}) => {
    if (pointerType === "touch") return;
    pointer = null;
    updateHighlight();
  });
  return updateHighlight;
}
