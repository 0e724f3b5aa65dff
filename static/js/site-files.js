// Downloads the site's packs.
import {readPack} from "./packs.js";

// Resolves to a Map from file name to bytes. onProgress receives the byte count of each downloaded chunk.
// Packs go into the service worker's cache, so that the service worker does not download them again when it is
// installed. If the browser refuses storage or runs out of it, the lab still works, but not offline.
export async function fetchPack(path, baseUrl, onProgress = () => {}) {
  const url = new URL(path, baseUrl);
  const cache = await globalThis.caches?.open(`ensemble-lab ${baseUrl}`).catch(() => null);
  const cachedResponse = await cache?.match(url);
  const response = cachedResponse ?? await fetch(url);
  if (!response.ok) throw new Error(`Failed to fetch ${url}: HTTP status ${response.status}.`);
  const responseToCache = cache && !cachedResponse ? response.clone() : null;
  const progressStream = new TransformStream({
    transform(chunk, controller) {
      onProgress(chunk.length);
      controller.enqueue(chunk);
    },
  });
  const files = await readPack(response.body.pipeThrough(progressStream));
  // The response is cached only after gzip's checksum has shown that it is complete.
  if (responseToCache) await cache.put(url, responseToCache).catch(() => {});
  return files;
}
