// Answers actions without Python, from the rendered views that session/view_cache.py serializes.
import {parseJson} from "./packs.js";

const TRACKING_PARAMETER = /^(bokeh-|utm_|fbclid|gclid)/;

function normalizeQuery(query) {
  const parameters = [...new URLSearchParams(query)].filter(([name]) => !TRACKING_PARAMETER.test(name));
  return new URLSearchParams(parameters.sort()).toString();
}

export class ViewCache {
  // The host sets this after a cache miss that Python will handle: the view no longer matches the user's settings.
  // Until an action replaces all settings, messages acknowledge nothing.
  isStale = false;
  #index;
  #loadPack;
  #keysByQuery = new Map();
  #chartPacks = new Map();
  #displayedParts = new Map();
  #answerReplies = new Map(); // by key
  #dialogReply = null;
  #key; // of the displayed view; undefined until a cached link is opened
  #origin = ""; // the link that Reset returns to
  #serial = 0;

  // loadPack(name) resolves to the files of a chart pack.
  constructor(index, loadPack) {
    this.#index = index;
    this.#loadPack = loadPack;
    const canonicalKeys = Object.keys(index.views).map((key) => [key, key]);
    for (const [query, key] of [...Object.entries(index.aliases), ...canonicalKeys]) {
      this.#keysByQuery.set(normalizeQuery(query), key);
    }
  }

  // Resolves to the message that Python would send, or to null on a cache miss. Calls must not overlap.
  async answer(action) {
    const changes = await this.#apply(action);
    return changes && this.#createMessage(action.id, changes);
  }

  // Returns a message that acknowledges `action` and changes nothing.
  acknowledge(action) {
    return this.#createMessage(action.id, {});
  }

  // Resolves to the message fields that the action changes besides the HTML, or to null on a cache miss.
  async #apply({do: type, key: setting = "", value = "", link, origin}) {
    if (type === "open") {
      this.#key = undefined;
      this.#origin = origin;
      return this.#openView(this.#findKey(link));
    }
    const view = this.#index.views[this.#key];
    if (!view) return null;
    if (type === "hello" || type === "peek") return {};

    const button = `${type} ${setting} ${value}`;
    const reply = view.replies[button];
    if (type === "dialog" && (reply || !value)) {
      this.#dialogReply = reply;
      return {};
    }
    if (type === "answer" && reply) {
      if (!this.#answerReplies.has(this.#key)) this.#answerReplies.set(this.#key, reply);
      return {};
    }
    if (button in view.targets) return this.#navigate(view.targets[button], setting, value);
    if (type === "set" && this.#index.gridSettings.includes(setting) && !this.isStale) {
      const query = new URLSearchParams(this.#key);
      query.set(setting, value);
      return this.#openView(this.#findKey(query));
    }
    return null;
  }

  #findKey(query) {
    return this.#keysByQuery.get(normalizeQuery(query));
  }

  async #navigate(targetKey, setting, value) {
    // A lesson step replaces all settings. A change of tab, or leaving a lesson, keeps the user's changes.
    const replacesSettings = setting !== "view" && value !== "";
    if (this.isStale && !replacesSettings) return null;
    const push = targetKey !== this.#key;
    const changes = await this.#openView(targetKey);
    if (setting !== "view") this.#origin = this.#index.views[targetKey].message.memo?.origin;
    this.isStale = false;
    return {...changes, push};
  }

  // Makes `key` the displayed view, and resolves to the chart parts that differ from the displayed ones.
  async #openView(key) {
    if (key === undefined) return null;
    const [packName, layoutIndex] = this.#index.views[key].charts;
    const {layouts, parts, data} = await this.#getChartPack(packName);
    const charts = {};
    for (const [chartName, partIndices] of Object.entries(layouts[layoutIndex])) {
      charts[chartName] = {};
      for (const [partName, partIndex] of Object.entries(partIndices)) {
        const partId = `${chartName} ${partName}`;
        if (this.#displayedParts.get(partId) === parts[partIndex]) continue;
        this.#displayedParts.set(partId, parts[partIndex]);
        charts[chartName][partName] = parts[partIndex];
      }
    }
    this.#key = key;
    this.#dialogReply = null;
    return {charts, data};
  }

  async #getChartPack(name) {
    if (!this.#chartPacks.has(name)) {
      const files = await this.#loadPack(name);
      this.#chartPacks.set(name, {...parseJson(files.get("charts")), data: files.get("data").slice().buffer});
    }
    return this.#chartPacks.get(name);
  }

  #createMessage(actionId, {charts = {}, data, push = false}) {
    const {message} = this.#index.views[this.#key];
    const answerReply = this.#answerReplies.get(this.#key);
    const htmlIndices = {...message.slots, ...answerReply?.slots, ...this.#dialogReply?.slots};
    const slots = Object.entries(htmlIndices).map(([name, htmlIndex]) => [name, this.#index.html[htmlIndex]]);
    this.#serial += 1;
    return {
      ...message,
      serial: this.#serial,
      whole: this.#serial === 1,
      ack: this.isStale ? "" : actionId,
      classes: answerReply?.classes ?? message.classes,
      memo: {...message.memo, origin: this.#origin},
      slots: Object.fromEntries(slots),
      charts,
      data,
      push,
    };
  }
}
