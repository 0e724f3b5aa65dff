// The service worker, which caches the site for later visits. The build prepends the `SITE` constant.
// Files are named by their content hash, and a page is served only after all its files are cached.
const resolveUrl = (path) => new URL(path, registration.scope).href;
const PAGE_KEY = resolveUrl(`page-${SITE.version}`);
const PREVIOUS_BUILD_KEY = resolveUrl("last-build");
const INTEGRITY_BY_URL = new Map(Object.entries(SITE.files).map(([path, hash]) => [resolveUrl(path), hash]));
const openCache = () => caches.open(`ensemble-lab ${registration.scope}`);

async function precacheFiles() {
  const cache = await openCache();
  const onDemandUrls = SITE.onDemand.map(resolveUrl);
  const pageResponse = await fetch(resolveUrl("index.html"), {cache: "no-cache"});
  const html = await pageResponse.text();
  if (!html.includes(SITE.version)) throw new Error(`index.html does not belong to build ${SITE.version}.`);
  await Promise.all([...INTEGRITY_BY_URL].map(async ([url, integrity]) => {
    if (onDemandUrls.includes(url) || await cache.match(url)) return;
    await cache.add(new Request(url, {integrity, cache: "no-cache"}));
  }));
  await cache.put(PAGE_KEY, new Response(html, {headers: {"Content-Type": "text/html; charset=utf-8"}}));
  await skipWaiting();
}

// The previous build's files are retained, since its pages may still be open.
async function deleteOutdatedFiles() {
  const cache = await openCache();
  const currentUrls = [PAGE_KEY, ...INTEGRITY_BY_URL.keys()];
  const previousBuild = await cache.match(PREVIOUS_BUILD_KEY);
  const previousUrls = previousBuild ? await previousBuild.json() : [];
  const retainedUrls = new Set([...currentUrls, ...previousUrls]);
  const outdatedRequests = (await cache.keys()).filter(({url}) => !retainedUrls.has(url));
  await Promise.all(outdatedRequests.map(({url}) => cache.delete(url)));
  await cache.put(PREVIOUS_BUILD_KEY, Response.json(currentUrls));
  await clients.claim();
}

async function fetchCacheFirst(cacheKey, request) {
  const cache = await openCache();
  return await cache.match(cacheKey) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(precacheFiles()));
addEventListener("activate", (event) => event.waitUntil(deleteOutdatedFiles()));
addEventListener("message", ({source}) => source.postMessage(SITE.version));
addEventListener("fetch", (event) => {
  const {request} = event;
  if (request.method !== "GET") return;
  const [url] = request.url.split(/[?#]/);
  if (url === registration.scope || url === resolveUrl("index.html")) {
    event.respondWith(fetchCacheFirst(PAGE_KEY, request));
  } else if (url.startsWith(resolveUrl("lab-files/"))) {
    event.respondWith(fetchCacheFirst(url, request));
  }
});
