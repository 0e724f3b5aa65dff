// Stores actions, including uploaded files, in sessionStorage, so that they survive a reload of the tab.
import {decodeBase64, encodeBase64} from "./base64.js";

const STORAGE_KEY_PREFIX = "ensemble-lab ";
const CHARACTERS_PER_CHUNK = 8192; // String.fromCharCode accepts a limited number of arguments

function transformBytes(bytes, transformStream) {
  return new Response(new Blob([bytes]).stream().pipeThrough(transformStream)).blob();
}

// sessionStorage has a small quota, so content is stored as gzip, two bytes to a character.
// The first character is the number of padding bytes.
async function compressToText(base64) {
  const compressed = await transformBytes(decodeBase64(base64), new CompressionStream("gzip"));
  const paddingLength = compressed.size % 2;
  const padded = new Blob([compressed, new Uint8Array(paddingLength)]);
  const codeUnits = new Uint16Array(await padded.arrayBuffer());
  let text = String(paddingLength);
  for (let start = 0; start < codeUnits.length; start += CHARACTERS_PER_CHUNK) {
    text += String.fromCharCode(...codeUnits.subarray(start, start + CHARACTERS_PER_CHUNK));
  }
  return text;
}

async function decompressFromText(text) {
  const paddingLength = Number(text[0]);
  const codeUnits = new Uint16Array(text.length - 1).map((_, index) => text.charCodeAt(index + 1));
  const compressed = new Uint8Array(codeUnits.buffer, 0, codeUnits.byteLength - paddingLength);
  return encodeBase64(await transformBytes(compressed, new DecompressionStream("gzip")));
}

// Returns a store of actions by name, private to `pageId`. Its operations run in order, and resolve to null if
// the browser refuses storage or runs out of it. After a reload, the page then asks for the file again.
export function createActionStore(pageId) {
  const getActionKey = (name) => `${STORAGE_KEY_PREFIX}${pageId} ${name}`;
  const getContentKey = (name) => `${getActionKey(name)} content`;
  let operationQueue = Promise.resolve();

  function enqueue(operation) {
    operationQueue = operationQueue.then(operation).catch(() => null);
    return operationQueue;
  }

  function evictOtherPages() {
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith(STORAGE_KEY_PREFIX) && !key.includes(pageId)) sessionStorage.removeItem(key);
    }
  }

  function removeAction(name) {
    sessionStorage.removeItem(getActionKey(name));
    sessionStorage.removeItem(getContentKey(name));
  }

  async function saveAction(name, {content = "", ...action}, {isContentUnchanged = false} = {}) {
    if (!isContentUnchanged) {
      const text = await compressToText(content);
      removeAction(name);
      try {
        sessionStorage.setItem(getContentKey(name), text);
      } catch {
        evictOtherPages();
        sessionStorage.setItem(getContentKey(name), text);
      }
    }
    sessionStorage.setItem(getActionKey(name), JSON.stringify(action));
  }

  async function loadAction(name) {
    const action = JSON.parse(sessionStorage.getItem(getActionKey(name)));
    if (!action) return null;
    const content = await decompressFromText(sessionStorage.getItem(getContentKey(name)));
    return {...action, content};
  }

  return {
    save: (name, action, options) => enqueue(() => saveAction(name, action, options)),
    load: (name) => enqueue(() => loadAction(name)),
    remove: (name) => enqueue(() => removeAction(name)),
  };
}
