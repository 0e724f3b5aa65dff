// Registers the site's service worker, and detects a newly published build.
import {hideStatus, showStatus} from "./site-status.js";

const UPDATE_TIMEOUT_MS = 3000;

// Resolves to undefined if `promise` does not settle in time.
function waitWithTimeout(promise) {
  const timeout = new Promise((resolve) => setTimeout(resolve, UPDATE_TIMEOUT_MS));
  return Promise.race([promise, timeout]);
}

// The service worker serves the cached build, which may lack a lesson that was published since. Resolves to
// whether a newer build has replaced it. Offline, or after an incomplete upload, the cached build stays active.
export async function installNewerBuild(pageVersion) {
  const {serviceWorker} = navigator;
  if (!serviceWorker?.controller) return false;
  const registration = await serviceWorker.ready;
  await waitWithTimeout(registration.update().catch(() => {}));
  const newWorker = registration.installing ?? registration.waiting;
  if (newWorker) {
    await new Promise((resolve) => {
      const options = {progress: 1, buttonLabel: "Open the saved version", onClick: resolve};
      showStatus("Downloading the latest version of this lab…", options);
      newWorker.onstatechange = () => {
        if (["activated", "redundant"].includes(newWorker.state)) resolve();
      };
    });
    hideStatus();
  }
  const versionReply = new Promise((resolve) => {
    serviceWorker.onmessage = ({data: version}) => resolve(version);
    registration.active.postMessage("");
  });
  const activeVersion = await waitWithTimeout(versionReply);
  return activeVersion !== undefined && activeVersion !== pageVersion;
}

export function registerServiceWorker(scriptUrl, pageVersion, onNewBuild) {
  const {serviceWorker} = navigator;
  if (!serviceWorker) return;
  const requestVersion = () => serviceWorker.controller?.postMessage("");
  serviceWorker.onmessage = ({data: version}) => {
    if (version !== pageVersion) onNewBuild();
  };
  serviceWorker.oncontrollerchange = requestVersion;
  // Registration fails offline, or when the browser refuses storage.
  serviceWorker.register(scriptUrl).then(requestVersion, () => {});
}
