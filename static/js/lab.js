// The lab's browser client, for every host. It forwards input as actions and renders the messages that come back.
import {watchAnswers} from "./answers.js";
import {Chart} from "./chart.js";
import {watchClicker} from "./clicker.js";
import {saveFile, watchInput} from "./input.js";
import {watchPointer} from "./pointer.js";
import {watchRegions} from "./regions.js";
import {fillSlots, syncInputs} from "./slots.js";

const BUSY_INDICATOR_DELAY_MS = 300;
const EMBED_WIDTHS_PX = [700, 800];
const EMBED_HEIGHT_STEP_PX = 10;

function createRoot(host, {styles, shell}) {
  const styleElement = Object.assign(document.createElement("style"), {textContent: styles});
  const root = Object.assign(document.createElement("div"), {className: "lab", innerHTML: shell});
  host.attachShadow({mode: "open"}).append(styleElement, root);
  return root;
}

// Returns the iframe height that fits every layout. A layout is one page's HTML by slot name.
function measureEmbedHeight(layouts, options) {
  const hiddenHost = document.body.appendChild(document.createElement("div"));
  const root = createRoot(hiddenHost, options);
  root.classList.add("embed");
  root.dataset.frame = "active";
  let maxHeight = 0;
  for (const slots of layouts) {
    fillSlots(root, slots);
    for (const width of EMBED_WIDTHS_PX) {
      hiddenHost.style.cssText = `position:fixed;top:0;left:0;visibility:hidden;width:${width}px;--room:0px`;
      maxHeight = Math.max(maxHeight, root.scrollHeight);
    }
  }
  hiddenHost.remove();
  const stepCount = Math.ceil(maxHeight / EMBED_HEIGHT_STEP_PX) + 1;
  return stepCount * EMBED_HEIGHT_STEP_PX;
}

// transport: {send(action), listen(listener)}. options: `mount_options` of ui/page_layout.py, with `ownsPage` and
// an optional precomputed message, `first`. Actions are queued until the host calls `connect`.
export function mount(element, transport, options) {
  const root = createRoot(element, options);
  const dialog = root.querySelector("dialog");
  const connectionNotice = root.querySelector("#lost");
  const clientId = Math.random().toString(36).slice(2);
  const htmlBySlot = {};
  const charts = new Map();
  const messagesBySerial = new Map(); // received, but not yet rendered
  const messageListeners = [];
  let isConnected = false;
  let nextSerial = null;
  let actionCount = 0;
  let pendingActions = []; // not yet acknowledged
  let deferredAction = null;
  let fileReadCount = 0;
  let stateClasses = [];
  let isSlow = false;
  let slowTimer = null;
  let playbackTimer = null;

  const isFramed = options.ownsPage && window.top !== window;
  const renderCallbacks = [
    watchPointer(root, send),
    watchRegions(root),
    watchClicker(root, send),
    watchAnswers(root, send, isFramed),
  ];
  watchInput(root, send, options);

  // `action` may be a promise of an action. With `coalesce`, it is deferred while others are pending, and a later
  // coalesced action replaces it. Any other action sends the deferred one first, which preserves their order.
  function send(action, {coalesce = false} = {}) {
    if (action instanceof Promise) {
      sendWhenRead(action);
    } else if (coalesce && pendingActions.length) {
      deferredAction = action;
    } else {
      if (deferredAction && !coalesce) postAction(deferredAction);
      deferredAction = null;
      postAction(action);
    }
  }

  async function sendWhenRead(actionPromise) {
    fileReadCount += 1;
    updateClasses();
    const action = await actionPromise.finally(() => {
      fileReadCount -= 1;
    });
    send(action);
  }

  function postAction(action) {
    actionCount += 1;
    const numberedAction = {...action, id: `${clientId} ${actionCount}`};
    pendingActions.push(numberedAction);
    updateClasses();
    if (isConnected) transport.send(numberedAction);
  }

  // A message holds only changes, so messages are rendered in serial order, starting from a whole one.
  function receiveMessage(receivedMessage) {
    messagesBySerial.set(receivedMessage.serial, receivedMessage);
    if (receivedMessage.whole) nextSerial = receivedMessage.serial;
    while (messagesBySerial.has(nextSerial)) {
      const message = messagesBySerial.get(nextSerial);
      messagesBySerial.delete(nextSerial);
      // An acknowledgement covers its action and all earlier ones.
      const acknowledgedCount = pendingActions.findIndex((action) => action.id === message.ack) + 1;
      const acknowledgedActions = pendingActions.splice(0, acknowledgedCount);
      renderMessage(message);
      for (const listener of messageListeners) listener(message, acknowledgedActions);
      nextSerial += 1;
    }
  }

  function renderMessage(message) {
    stateClasses = ["ready", ...message.classes];
    updateClasses();
    Object.assign(htmlBySlot, message.slots);
    fillSlots(root, htmlBySlot);
    renderCharts(message);
    for (const callback of renderCallbacks) callback(message);
    if (dialog.firstElementChild && !dialog.open) dialog.showModal();
    if (!dialog.firstElementChild && dialog.open) dialog.close();
    if (message.push) root.querySelector("main").scrollTop = 0;
    for (const file of message.downloads ?? []) saveFile(file);
    if (message.measure) send({do: "fit", value: measureEmbedHeight(message.measure, options)});
    schedulePlaybackStep();
    if (pendingActions.length) return;
    syncInputs(root);
    if (deferredAction) send(deferredAction, {coalesce: true});
  }

  function renderCharts(message) {
    for (const [name, parts] of Object.entries(message.charts)) {
      if (!charts.has(name)) charts.set(name, new Chart());
      charts.get(name).updateParts(parts, message.data);
    }
    for (const container of root.querySelectorAll("[data-chart]")) {
      charts.get(container.dataset.chart)?.renderIn(container);
    }
  }

  function schedulePlaybackStep() {
    clearTimeout(playbackTimer);
    if (!stateClasses.includes("playing")) return;
    const intervalMs = root.querySelector("[data-beat]")?.dataset.beat;
    if (intervalMs) playbackTimer = setTimeout(() => send({do: "advance"}), intervalMs);
  }

  // The `slow` class shows dimming and progress. It is delayed, so that a fast reply causes no flash and no repaint.
  function updateClasses() {
    if (stateClasses.includes("busy") || stateClasses.includes("stale")) {
      slowTimer ??= setTimeout(() => {
        isSlow = true;
        updateClasses();
      }, BUSY_INDICATOR_DELAY_MS);
    } else {
      clearTimeout(slowTimer);
      slowTimer = null;
      isSlow = false;
    }
    const classNames = ["lab", ...stateClasses];
    if (pendingActions.length || fileReadCount) classNames.push("sending");
    if (isSlow) classNames.push("slow");
    root.className = classNames.join(" ");
  }

  if (options.first) renderMessage(options.first);
  transport.listen(receiveMessage);
  return {
    send,
    get pendingActions() {
      return pendingActions;
    },
    // listener(message, acknowledgedActions) runs after each message is rendered.
    addMessageListener(listener) {
      messageListeners.push(listener);
    },
    // Sends `initialActions`, and then every action that is still pending.
    connect(initialActions = [{do: "hello"}]) {
      const actions = [...initialActions, ...pendingActions];
      pendingActions = [];
      isConnected = true;
      connectionNotice.hidden = true;
      for (const action of actions) postAction(action);
    },
    disconnect() {
      isConnected = false;
      connectionNotice.hidden = false;
    },
    destroy() {
      isConnected = false;
      for (const chart of charts.values()) chart.destroy();
    },
  };
}
