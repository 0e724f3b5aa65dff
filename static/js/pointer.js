// Pointer input on charts: tooltips, picking a query point, and dragging.
const DRAG_THRESHOLD_PX = 4;

// Returns the pointer's position as fractions of `box`, measured from its bottom left corner.
function getRelativePosition({clientX, clientY}, box) {
  const x = (clientX - box.left) / box.width;
  const y = 1 - (clientY - box.top) / box.height;
  return {x, y, inside: x >= 0 && x < 1 && y >= 0 && y < 1};
}

// Returns the chart under the pointer and the position on it, if the chart has one of these data-pointer modes.
function findChartHit(pointer, ...modes) {
  const selector = modes.map((mode) => `[data-pointer~=${mode}]`).join();
  const container = pointer.target.closest?.(selector);
  const box = container?.chart?.getFrameBox();
  if (!box) return null;
  const position = getRelativePosition(pointer, box);
  return position.inside ? {container, box, position} : null;
}

// Returns a callback to run after each render.
export function watchPointer(root, send) {
  let hoverPointer = null;
  let dragAnchor = null; // the dragged chart's container, and its position at the start of the drag

  function updateTooltips() {
    const position = hoverPointer && findChartHit(hoverPointer, "probe")?.position;
    for (const container of root.querySelectorAll("[data-pointer~=probe]")) {
      const tooltip = container.parentNode.querySelector(".probe");
      const frame = container.chart?.view?.frame.bbox;
      tooltip.hidden = !position || !frame;
      if (tooltip.hidden) continue;
      const left = frame.left + position.x * frame.width;
      const top = frame.top + (1 - position.y) * frame.height;
      tooltip.style.cssText = `left:${left}px;top:${top}px;--x:${position.x}`;
      tooltip.firstChild.textContent = container.chart.getReadout(position);
    }
  }

  // A drag can add a legend or a line of text. Translating the view keeps the chart under the pointer.
  function compensateLayoutShift() {
    const view = root.querySelector(".view");
    view.style.translate = "";
    if (!dragAnchor?.container.isConnected) return;
    const {left, top} = dragAnchor.container.getBoundingClientRect();
    view.style.translate = `${dragAnchor.left - left}px ${dragAnchor.top - top}px`;
  }

  function startDrag(startEvent) {
    if (startEvent.button || dragAnchor) return;
    const hit = findChartHit(startEvent, "draw", "drag");
    if (!hit) return;
    const {container, box} = hit;
    const {left, top} = container.getBoundingClientRect();
    const isDrawing = container.matches("[data-pointer~=draw]");
    const action = {do: isDrawing ? "draw" : "gesture", value: container.dataset.chart};
    const listeners = new AbortController();
    let {position} = hit;
    let isDragging = false;

    function continueDrag(event) {
      if (event.pointerId !== startEvent.pointerId) return;
      const distance = Math.hypot(event.clientX - startEvent.clientX, event.clientY - startEvent.clientY);
      isDragging ||= distance > DRAG_THRESHOLD_PX;
      if (!isDragging) return;
      position = getRelativePosition(event, box);
      send({...action, key: "drag", ...position}, {coalesce: true});
    }

    function endDrag(event) {
      if (event.pointerId !== startEvent.pointerId) return;
      listeners.abort();
      dragAnchor = null;
      compensateLayoutShift();
      send({...action, key: "release", ...position});
    }

    dragAnchor = {container, left, top};
    send({...action, key: "press", ...position});
    addEventListener("pointermove", continueDrag, {signal: listeners.signal});
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, endDrag, {signal: listeners.signal});
  }

  // The fields are copied, because an event inside a shadow root loses its target after dispatch.
  function trackHover({clientX, clientY, target}) {
    hoverPointer = {clientX, clientY, target};
    updateTooltips();
  }

  for (const type of ["pointermove", "pointerdown"]) root.addEventListener(type, trackHover);
  root.addEventListener("pointerleave", ({pointerType}) => {
    if (pointerType === "touch") return;
    hoverPointer = null;
    updateTooltips();
  });
  root.addEventListener("pointerdown", startDrag);
  root.addEventListener("click", (event) => {
    const hit = findChartHit(event, "pick");
    if (hit) send({do: "gesture", key: "pick", value: hit.container.dataset.chart, ...hit.position});
  });
  return () => {
    if (dragAnchor) compensateLayoutShift();
    if (hoverPointer) updateTooltips(); // the value under a stationary pointer may have changed
  };
}
