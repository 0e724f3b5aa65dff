// Entry point of the offline export, which answers every action from the view cache embedded in its HTML.
import {decodeBase64} from "./base64.js";
import {mount} from "./lab.js";
import {parseJson, readPack, runScript} from "./packs.js";
import {ViewCache} from "./view-cache.js";

function readEmbeddedPack(elementId) {
  const bytes = decodeBase64(document.getElementById(elementId).textContent);
  return readPack(new Blob([bytes]).stream());
}

const [bokehPack, contentPack] = await Promise.all(["bokeh", "content"].map(readEmbeddedPack));
runScript(bokehPack);

const viewCache = new ViewCache(parseJson(contentPack.get("index")), readEmbeddedPack);
let actionQueue = Promise.resolve();
let receiveMessage = null;

async function answerAction(action) {
  const message = await viewCache.answer(action);
  receiveMessage(message ?? viewCache.acknowledge(action));
}

const cacheTransport = {
  send(action) {
    actionQueue = actionQueue.then(() => answerAction(action)).catch(reportError);
  },
  listen(listener) {
    receiveMessage = listener;
  },
};
const labElement = document.getElementById("lab");
const labClient = mount(labElement, cacheTransport, parseJson(contentPack.get("options")));
labClient.connect([{do: "open", link: labElement.dataset.initialKey}]);
