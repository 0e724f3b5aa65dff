// Translates input on controls, and dropped or chosen files, into actions.
import {decodeBase64, encodeBase64} from "./base64.js";

const TOUCH_SLIDE_THRESHOLD_PX = 16; // more than the distance at which a browser starts to scroll
const DOWNLOAD_URL_LIFETIME_MS = 10000;
const BYTE_ORDER_MARK = "\ufeff"; // makes Excel read a CSV file as UTF-8

// A file has either `text` or `base64`.
export function saveFile({name, text, base64}) {
  const content = base64 ? decodeBase64(base64) : text;
  const blob = new Blob(name.endsWith(".csv") ? [BYTE_ORDER_MARK, content] : [content]);
  const link = Object.assign(document.createElement("a"), {download: name, href: URL.createObjectURL(blob)});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_URL_LIFETIME_MS);
}

async function createUploadAction(files, isDirectory, maxBytes) {
  const [file] = files;
  const action = {do: "upload", name: file.name, size: file.size};
  if (isDirectory) return {...action, problem: "folder"};
  if (files.length > 1) return {...action, problem: "several"};
  if (!file.size || file.size > maxBytes) return action; // Python rejects it by its size
  try {
    return {...action, content: await encodeBase64(file)};
  } catch {
    return {...action, problem: "unreadable"};
  }
}

async function copyToClipboard(button, field) {
  field.select();
  // execCommand is tried first, because the Clipboard API is unavailable over plain HTTP.
  if (!document.execCommand("copy")) await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
}

function getControlValue(control) {
  if (control.type === "checkbox") return control.checked ? "1" : "0";
  // The value of a slider with data-stops is an index into them.
  return control.dataset.stops?.split(" ")[control.value] ?? control.value;
}

// A touch on a slider may be the start of a scroll, so its value is withheld until the finger slides or lifts.
// Returns a function that tells whether a control's value is being withheld.
function watchSliderTouches(root) {
  let touch = null;

  function endTouch({isIntended}) {
    const {slider, initialValue} = touch;
    touch = null;
    if (!isIntended) slider.value = initialValue;
    else if (slider.value !== initialValue) slider.dispatchEvent(new Event("input", {bubbles: true}));
  }

  root.addEventListener("pointerdown", ({target, pointerType, clientX}) => {
    if (pointerType !== "touch" || target.type !== "range") return;
    touch = {slider: target, initialValue: target.value, startX: clientX, isScrolling: false};
  });
  root.addEventListener("pointermove", ({clientX}) => {
    if (touch && Math.abs(clientX - touch.startX) > TOUCH_SLIDE_THRESHOLD_PX) endTouch({isIntended: true});
  });
  root.addEventListener("pointerup", () => {
    if (touch) endTouch({isIntended: true});
  });
  root.addEventListener("pointercancel", () => {
    if (touch) touch.isScrolling = true;
  });
  for (const type of ["touchend", "touchcancel"]) {
    root.addEventListener(type, () => {
      if (touch) endTouch({isIntended: !touch.isScrolling});
    });
  }
  return (control) => control === touch?.slider;
}

function watchControls(root, send) {
  const isValueWithheld = watchSliderTouches(root);
  root.addEventListener("input", ({target}) => {
    if (!target.dataset.do || target.type === "file" || isValueWithheld(target)) return;
    send({do: target.dataset.do, key: target.dataset.key, value: getControlValue(target)});
  });
}

function watchButtons(root, send) {
  // On a data-no-repeat button, a double click or a held key sends one action.
  const ignoresRepeats = (target) => target.closest("[data-no-repeat]");
  root.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && ignoresRepeats(event.target)) event.preventDefault();
  });
  root.addEventListener("click", ({target, detail: clickCount}) => {
    const button = target.closest("button");
    if (!button || (clickCount > 1 && ignoresRepeats(target))) return;
    const {do: type, key = "", copy: fieldId} = button.dataset;
    if (type && button.ariaDisabled !== "true") {
      const action = {do: type, key, value: button.value};
      if (type === "play") action.still = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 0;
      send(action);
    }
    if (fieldId) copyToClipboard(button, root.querySelector(`#${fieldId}`));
  });
}

// Hovering over or focusing a gallery tile previews its tree. A value of 0 ends the preview.
function watchGallery(root, send) {
  const findTile = (node) => node?.closest?.("[data-do=peek]");
  for (const type of ["pointerover", "focusin"]) {
    root.addEventListener(type, ({target}) => {
      if (findTile(target)) send({do: "peek", value: target.value});
    });
  }
  for (const type of ["pointerout", "focusout"]) {
    root.addEventListener(type, ({target, relatedTarget, pointerType}) => {
      const isLeavingGallery = findTile(target) && !findTile(relatedTarget);
      if (isLeavingGallery && pointerType !== "touch") send({do: "peek", value: 0});
    });
  }
}

function watchUploads(root, send, maxBytes) {
  function uploadFiles(files, isDirectory) {
    if (files.length) send(createUploadAction([...files], isDirectory, maxBytes));
  }

  root.addEventListener("input", ({target}) => {
    if (target.type !== "file") return;
    uploadFiles(target.files, false);
    target.value = "";
  });
  root.addEventListener("dragover", (event) => event.preventDefault());
  root.addEventListener("drop", (event) => {
    event.preventDefault();
    const {files, items} = event.dataTransfer;
    const isDirectory = [...items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    uploadFiles(files, isDirectory);
  });
}

function watchDialog(root, send) {
  const dialog = root.querySelector("dialog");
  dialog.addEventListener("cancel", (event) => {
    if (event.target !== dialog) return; // a dismissed file picker also fires this event
    event.preventDefault();
    send({do: "dialog", value: ""});
  });
}

export function watchInput(root, send, {maxBytes}) {
  watchControls(root, send);
  watchButtons(root, send);
  watchGallery(root, send);
  watchUploads(root, send, maxBytes);
  watchDialog(root, send);
}
