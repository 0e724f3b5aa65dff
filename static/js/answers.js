// Stores a homework's answers in this browser as they are given. Python supplies each storage key and record.
import {encodeBase64} from "./base64.js";

// isFramed: the lab is a page of its own, inside another page's iframe. Returns a callback to run after each render.
export function watchAnswers(root, send, isFramed) {
  const unstoredRecords = new Map(); // those that localStorage rejected
  const filePicker = Object.assign(document.createElement("input"), {type: "file"});
  let keyPrefix = null;
  if (isFramed) root.dataset.frame = "prompt";

  function storeRecord(key, record) {
    try {
      localStorage.setItem(key, record);
      unstoredRecords.delete(key);
    } catch {
      unstoredRecords.set(key, record);
    }
    root.querySelector("#unkept").hidden = !unstoredRecords.size;
  }

  function getRecords() {
    let storedRecords = [];
    try {
      storedRecords = Object.entries(localStorage);
    } catch {} // storeRecord reports unavailable storage at the first answer
    return [...storedRecords, ...unstoredRecords].filter(([key]) => key.startsWith(keyPrefix));
  }

  function storeReply({dataset, value}) {
    if (dataset.do !== "reply") return;
    const record = {...JSON.parse(dataset.record), value};
    storeRecord(dataset.key, JSON.stringify(record));
  }

  const sendRecords = () => send({do: "recall", key: keyPrefix, answers: Object.fromEntries(getRecords())});
  const setStudent = (value) => send({do: "set", key: "student", value});
  const signIn = () => setStudent(root.querySelector("#student-id").value);

  function removeRecords() {
    for (const [key] of getRecords()) {
      if (unstoredRecords.has(key)) unstoredRecords.delete(key);
      else localStorage.removeItem(key);
    }
    setStudent("");
  }

  function loadFile(file) {
    const action = {do: "loadanswers", name: file.name, size: file.size};
    const maxBytes = Number(root.querySelector("#load-answers").dataset.maxBytes);
    // Python reports an action without content as an empty, oversized or unreadable file.
    if (!file.size || file.size > maxBytes) send(action);
    else send(encodeBase64(file).then((content) => ({...action, content}), () => action));
  }

  function stayInFrame() {
    root.dataset.frame = "active";
    root.querySelector("#student-id")?.focus();
  }

  const buttonHandlers = {
    "student-start": signIn,
    "forget": removeRecords,
    "load-answers": () => filePicker.click(),
    "stay-in-frame": stayInFrame,
  };
  root.addEventListener("input", ({target}) => storeReply(target));
  root.addEventListener("click", ({target}) => {
    const button = target.closest("button");
    if (!button) return;
    storeReply(button);
    buttonHandlers[button.id]?.();
    // window.open returns null in a sandbox without allow-popups.
    if (button.dataset.open && !window.open(button.dataset.open)) stayInFrame();
  });
  // There is no form element, because a sandboxed frame would not submit it.
  root.addEventListener("keydown", ({target, key, isComposing}) => {
    if (target.id === "student-id" && key === "Enter" && !isComposing) signIn();
  });
  filePicker.addEventListener("change", () => {
    if (filePicker.files.length) loadFile(filePicker.files[0]);
    filePicker.value = "";
  });
  // Runs in the capture phase, before input.js would upload the file as a table.
  root.addEventListener("drop", (event) => {
    const [file] = event.dataTransfer.files;
    if (!file?.name.endsWith(".json") || !root.querySelector("#load-answers")) return;
    event.preventDefault();
    event.stopPropagation();
    loadFile(file);
  }, {capture: true});
  // The storage event fires when another tab changes an answer.
  addEventListener("storage", ({key}) => {
    if (keyPrefix && key?.startsWith(keyPrefix) && root.isConnected) sendRecords();
  });

  return ({answers}) => {
    keyPrefix = answers?.prefix ?? null;
    for (const [key, record] of Object.entries(answers?.keep ?? {})) storeRecord(key, record);
    if (answers?.recall) sendRecords();
  };
}
