// Polls a server that has become unreachable.
const MIN_POLL_INTERVAL_MS = 1500;
const POLL_TIMEOUT_MS = 5000;

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function isReachable(url) {
  try {
    const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
    const response = await fetch(url, {method: "HEAD", cache: "no-store", signal});
    return response.ok;
  } catch {
    return false;
  }
}

export async function waitForServer() {
  const url = document.querySelector("script[src]").src;
  do {
    // The jitter keeps the clients of a class from reconnecting at the same moment.
    await sleep(MIN_POLL_INTERVAL_MS * (1 + Math.random()));
  } while (!await isReachable(url));
}
