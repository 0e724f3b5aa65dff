// Binds a lab that has the page to itself to the browser tab: the URL, the history, and recovery after a reload.
import {createActionStore} from "./tab-storage.js";

// Safari allows 100 history writes in 30 seconds, so writes are throttled well before that limit.
const HISTORY_WINDOW_MS = 30000;
const MAX_UNTHROTTLED_WRITES = 40;
const THROTTLED_INTERVAL_MS = 600;
const HISTORY_RETRY_DELAY_MS = 200;
const CONNECTION_ACTIONS = ["hello", "bye", "ping"];

function createOpenAction() {
  const {link = location.search, origin = link, trees = ""} = history.state?.memo ?? {};
  return {do: "open", link, origin, trees};
}

// Connects `lab` with the state that the tab has stored. Returns `restoreSession`, which does so again for a
// restarted Python, and `reload`, which reloads the page without losing pending actions.
export function bindToTab(lab) {
  const pageId = history.state?.page ?? Math.random().toString(36).slice(2);
  const actionStore = createActionStore(pageId);
  const unconfirmedUploads = new Map(); // by action id
  let tableUpload = null; // the upload action of the table in use
  let table = null; // its id and reading options, as Python last reported them
  let lastMessage = null;
  let historyTimer = null;
  let writeTimes = [];

  function writeHistory({link, memo, push, classes}, isImmediate = push) {
    const state = {page: pageId, memo};
    clearTimeout(historyTimer);
    if (JSON.stringify(state) === JSON.stringify(history.state)) return;
    const now = Date.now();
    writeTimes = writeTimes.filter((time) => now - time < HISTORY_WINDOW_MS);
    const isThrottled = writeTimes.length > MAX_UNTHROTTLED_WRITES && now - writeTimes.at(-1) < THROTTLED_INTERVAL_MS;
    if (isThrottled && !isImmediate) {
      historyTimer = setTimeout(writeHistory, HISTORY_RETRY_DELAY_MS, lastMessage);
      return;
    }
    writeTimes.push(now);
    const url = link ? `${location.pathname}?${link}` : location.pathname;
    // An embedded lab never adds entries to the history of its host page.
    const isEmbedded = window.top !== window || classes.includes("embed");
    if (push && !isEmbedded) history.pushState(state, "", url);
    else history.replaceState(state, "", url);
  }

  function flushHistory() {
    if (lastMessage) writeHistory({...lastMessage, push: false}, true);
  }

  function storeTable(reportedTable) {
    if (!reportedTable || JSON.stringify(reportedTable) === JSON.stringify(table)) return;
    table = reportedTable;
    const isNewFile = unconfirmedUploads.has(table.id);
    if (isNewFile) tableUpload = unconfirmedUploads.get(table.id);
    unconfirmedUploads.clear();
    actionStore.save("table", {...tableUpload, choices: table.choices}, {isContentUnchanged: !isNewFile});
  }

  // Returns the actions that `reload` stored under consecutive indices, and removes them from the store.
  async function takeStoredActions() {
    const actions = [];
    while (true) {
      const action = await actionStore.load(actions.length);
      if (!action) return actions;
      actionStore.remove(actions.length);
      actions.push(action);
    }
  }

  async function restoreSession() {
    flushHistory();
    const upload = table ? {...tableUpload, choices: table.choices} : await actionStore.load("table");
    const storedActions = await takeStoredActions();
    const hello = {do: "hello", address: location.origin + location.pathname};
    lab.connect([createOpenAction(), ...(upload ? [upload] : []), hello, ...storedActions]);
  }

  async function reload() {
    flushHistory();
    // The list is read again after each save, since the user may add actions meanwhile.
    const getUserActions = () => lab.pendingActions.filter((action) => !CONNECTION_ACTIONS.includes(action.do));
    for (let index = 0; index < getUserActions().length; index++) {
      await actionStore.save(index, getUserActions()[index]);
    }
    location.reload();
  }

  lab.addMessageListener((message, acknowledgedActions) => {
    for (const action of acknowledgedActions) {
      if (action.content) unconfirmedUploads.set(action.id, action);
    }
    lastMessage = message;
    writeHistory(message);
    storeTable(message.table);
  });
  addEventListener("popstate", () => lab.send(createOpenAction()));
  addEventListener("pagehide", () => lab.send({do: "bye"}));
  // A page that returns from the back/forward cache has already closed its session.
  addEventListener("pageshow", ({persisted}) => {
    if (persisted) location.reload();
  });

  restoreSession();
  return {restoreSession, reload};
}
