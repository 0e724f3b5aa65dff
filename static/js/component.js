// Entry point of the Panel component, whose custom messages are the transport.
import {mount} from "./lab.js";
import {sleep, waitForServer} from "./reload.js";
import {bindToTab} from "./tab.js";

const REPLY_TIMEOUT_MS = 20000;
const UPLOAD_TIMEOUT_MS = 200000;
const CONNECTION_CHECK_INTERVAL_MS = 1000;
const UNLOAD_WINDOW_MS = 1000; // a disconnection this soon after beforeunload is caused by navigation
const DEFAULT_HEIGHT_PX = 740;

// A WebSocket can fail without closing, so a reply timeout also counts as a lost connection.
function monitorConnection(lab, bokehDocument) {
  const tab = bindToTab(lab);
  let lastMessageTime = Date.now();
  let lastIdleTime = Date.now();
  let lastUnloadTime = 0;
  let isReconnecting = false;

  async function reconnect() {
    if (isReconnecting) return;
    isReconnecting = true;
    // An immediate reload would cancel the user's own navigation.
    if (Date.now() - lastUnloadTime < UNLOAD_WINDOW_MS) await sleep(REPLY_TIMEOUT_MS);
    lab.disconnect();
    await waitForServer();
    tab.reload();
  }

  function checkConnection() {
    const now = Date.now();
    if (!lab.pendingActions.length) {
      lastIdleTime = now;
      if (now - lastMessageTime > REPLY_TIMEOUT_MS) lab.send({do: "ping"});
      return;
    }
    const isUploading = lab.pendingActions.some((action) => action.content);
    const timeout = isUploading ? UPLOAD_TIMEOUT_MS : REPLY_TIMEOUT_MS;
    if (now - Math.max(lastMessageTime, lastIdleTime) > timeout) reconnect();
  }

  lab.addMessageListener(() => {
    lastMessageTime = Date.now();
  });
  addEventListener("beforeunload", () => {
    lastUnloadTime = Date.now();
  });
  bokehDocument.on_event("connection_lost", reconnect);
  setInterval(checkConnection, CONNECTION_CHECK_INTERVAL_MS);
}

export function render({model, el, view}) {
  const element = el.appendChild(document.createElement("div"));
  element.dataset.lmSuppressShortcuts = "true"; // otherwise JupyterLab intercepts the arrow keys
  const transport = {
    send: (action) => model.send_msg(action),
    listen: (listener) => model.on("msg:custom", listener),
  };
  const lab = mount(element, transport, model.options);
  // Bokeh retains a socket's last message. A ping replaces an uploaded file there.
  lab.addMessageListener((_message, acknowledgedActions) => {
    if (acknowledgedActions.at(-1)?.content) lab.send({do: "ping"});
  });
  model.on("remove", lab.destroy);
  if (model.options.ownsPage) {
    monitorConnection(lab, view.model.document);
    return;
  }
  const height = `${view.model.height ?? DEFAULT_HEIGHT_PX}px`;
  const maxHeight = view.model.height ? height : "none";
  element.style.cssText = `--room:${height};max-height:${maxHeight};overflow:auto`;
  lab.connect();
}
