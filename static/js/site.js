// Entry point of the static site. The view cache answers actions until Python has started in a web worker.
import {mount} from "./lab.js";
import {parseJson, runScript} from "./packs.js";
import {fetchPack} from "./site-files.js";
import {startWorker} from "./site-python.js";
import {dockStatus, hideStatus, showStatus} from "./site-status.js";
import {installNewerBuild, registerServiceWorker} from "./site-updates.js";
import {bindToTab} from "./tab.js";
import {ViewCache} from "./view-cache.js";

const CANCEL_TIMEOUT_MS = 3000;
const RESTART_NOTICE_DURATION_MS = 10000;
const MAX_RESTARTS = 3;
const MIN_BACKGROUND_WORKER_MEMORY_GB = 4;

const configElement = document.getElementById("config");
const config = JSON.parse(configElement.textContent);
const buildVersion = configElement.dataset.version;
const siteUrl = new URL(".", location).href;
const labElement = document.getElementById("lab");

// The background worker takes 400 MB. A computer starts it when idle, and a phone only when large data needs it.
function getBackgroundWorkerPolicy() {
  const isPhone = matchMedia("(pointer: coarse)").matches;
  const {deviceMemory, hardwareConcurrency} = navigator;
  const hasEnoughMemory = deviceMemory === undefined ? !isPhone : deviceMemory >= MIN_BACKGROUND_WORKER_MEMORY_GB;
  return {isAllowed: hasEnoughMemory, isEarly: !isPhone && hardwareConcurrency > 1};
}

function runLab(contentPack) {
  let viewCache = new ViewCache(parseJson(contentPack.get("index")), (path) => fetchPack(path, siteUrl));
  let receiveMessage = null;
  let actionQueue = Promise.resolve();
  let unsentActions = []; // actions that Python has not received
  let answeredCount = 0; // how many of unsentActions the displayed view reflects
  let worker = null;
  let isPythonReady = false;
  let restartCount = 0;
  let restartNotice = "";
  let cancelTimer = null;

  const transport = {
    send: sendAction,
    listen(listener) {
      receiveMessage = listener;
    },
  };
  const lab = mount(labElement, transport, {...parseJson(contentPack.get("options")), ownsPage: true});
  const tab = bindToTab(lab);
  const reloadButton = {buttonLabel: "Reload", onClick: tab.reload};
  // Start before the first paint, which would delay the worker's launch.
  if (globalThis.WebAssembly && window.top === window) startPython();

  function sendAction(action) {
    if (!isPythonReady) {
      actionQueue = actionQueue.then(() => answerFromCache(action));
      return;
    }
    if (action.do === "stop") cancelTimer ??= setTimeout(() => worker.end(), CANCEL_TIMEOUT_MS);
    worker.send([action]);
  }

  async function answerFromCache(action) {
    // Python may have become ready while this action was queued.
    if (isPythonReady) {
      worker.send([action]);
      return;
    }
    // A chart pack that fails to download counts as a cache miss.
    const message = await viewCache?.answer(action).catch(() => null);
    unsentActions.push(action);
    if (message) {
      if (!viewCache.isStale) answeredCount = unsentActions.length;
      showMessage({...message, classes: [...message.classes, "starting"]});
    } else if (viewCache) {
      viewCache.isStale = true;
    }
    if (action.do === "hello" && !worker) startPythonOnFirstUse();
  }

  function showMessage(message) {
    labElement.inert = false;
    dockStatus();
    receiveMessage(message);
  }

  // A course page may hold many iframes, and each Python takes seconds and hundreds of megabytes.
  function startPythonOnFirstUse() {
    if (!globalThis.WebAssembly) {
      showStatus("This browser has WebAssembly turned off, so the lab can show its lessons but not compute. "
        + "Turn it on, or use a recent Chrome, Edge, Firefox or Safari.");
      return;
    }
    const listeners = new AbortController();
    function handleFirstUse() {
      listeners.abort();
      startPython();
    }
    for (const type of ["pointerup", "click", "input", "keydown", "drop"]) {
      addEventListener(type, handleFirstUse, {signal: listeners.signal, capture: true});
    }
    if (labElement.inert) showStatus("Ensemble Lab runs in your browser.", {buttonLabel: "Start the lab"});
    else hideStatus();
  }

  // With isStopped, Python does not start the job of its initial settings.
  function startPython(isStopped = false) {
    showProgress(0);
    worker = startWorker({...config, home: siteUrl, isStopped, background: getBackgroundWorkerPolicy()}, {
      progress: showProgress,
      ready() {
        actionQueue = actionQueue.then(switchToPython);
      },
      message: handleWorkerMessage,
      end: handleWorkerExit,
    });
  }

  function showProgress(progress) {
    const text = labElement.inert ? "Starting Python…" : "Starting Python. Your changes will be applied.";
    showStatus(restartNotice || text, {progress});
  }

  function switchToPython() {
    // Python replies to nothing before the hello, so the actions that the cache answered go first.
    const answeredActions = unsentActions.slice(0, answeredCount);
    worker.send([
      ...answeredActions.filter((action) => action.do !== "hello"),
      ...answeredActions.filter((action) => action.do === "hello"),
      ...unsentActions.slice(answeredCount),
    ]);
    isPythonReady = true;
    viewCache = null;
    unsentActions = [];
    answeredCount = 0;
    showStatus(restartNotice);
    if (restartNotice) setTimeout(hideRestartNotice, RESTART_NOTICE_DURATION_MS);
    // Registering earlier would take bandwidth from Python's download.
    const offerReload = () => showStatus("A newer version of this lab is ready.", reloadButton);
    registerServiceWorker(config.serviceWorker, buildVersion, offerReload);
  }

  function hideRestartNotice() {
    if (isPythonReady) hideStatus();
  }

  function clearCancelTimer() {
    clearTimeout(cancelTimer);
    cancelTimer = null;
  }

  function handleWorkerMessage(message) {
    showMessage(message);
    if (!lab.pendingActions.some((action) => action.do === "stop")) clearCancelTimer();
    if (!message.classes.includes("busy") && !lab.pendingActions.length) restartCount = 0;
  }

  function handleWorkerExit(isOutOfMemory) {
    const wasReady = isPythonReady;
    const wasCancelled = cancelTimer !== null;
    isPythonReady = false;
    clearCancelTimer();
    if (!wasReady) {
      const advice = "Check the connection, close other tabs, or try a newer browser.";
      showStatus(`Python could not start. ${advice}`, reloadButton);
      return;
    }
    restartCount += 1;
    if (restartCount > MAX_RESTARTS) {
      showStatus("Python keeps stopping. Close other tabs, or use fewer rows or trees.", reloadButton);
      return;
    }
    let cause = "stopped";
    if (wasCancelled) cause = "could not be interrupted";
    else if (isOutOfMemory) cause = "ran out of memory";
    restartNotice = `Python ${cause}, and was restarted. Your settings are kept.`;
    // A job that was cancelled, or that has crashed two workers, is not started again.
    startPython(wasCancelled || restartCount > 1);
    tab.restoreSession();
  }
}

async function loadSite() {
  try {
    const [contentPack, isOutdated] = await Promise.all([
      fetchPack(config.viewCache, siteUrl),
      installNewerBuild(buildVersion),
      fetchPack(config.bokeh, siteUrl).then(runScript),
    ]);
    if (isOutdated) location.reload();
    else runLab(contentPack);
  } catch (error) {
    const reloadButton = {buttonLabel: "Reload", onClick: () => location.reload()};
    showStatus("The lab could not load. Check the connection, or try a newer browser.", reloadButton);
    throw error;
  }
}

if (location.protocol === "file:") {
  showStatus("Browsers do not run this lab from a disk. Put the folder on a web host; "
    + "or run “python -m http.server” in it, and open http://localhost:8000.");
} else if (origin === "null") {
  showStatus("This frame's sandbox must have “allow-scripts allow-same-origin allow-downloads”.");
} else {
  loadSite();
}
