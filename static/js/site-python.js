// Starts a web worker that runs site-worker.js, and reports its events.

// handlers: {progress(fraction), ready(), message(message), update(bytes), end(isOutOfMemory)}
export function startWorker(config, handlers) {
  const worker = new Worker(new URL(config.worker, config.home), {type: "module"});
  let downloadedBytes = 0;
  let hasEnded = false;

  function end(isOutOfMemory = false) {
    if (hasEnded) return;
    hasEnded = true;
    worker.terminate();
    handlers.end(isOutOfMemory);
  }

  worker.onerror = (event) => end(/memory/i.test(event.message));
  worker.onmessage = ({data: {bytes, ready, lock, message, data, update, isOutOfMemory}}) => {
    if (hasEnded) return;
    if (bytes) {
      downloadedBytes += bytes;
      handlers.progress(downloadedBytes / config.size);
    }
    if (lock) navigator.locks.request(lock, () => end()); // granted only once the worker has died
    if (ready) handlers.ready();
    if (message) handlers.message({...JSON.parse(message), data});
    if (update) handlers.update(update);
    if (isOutOfMemory) end(true);
  };
  worker.postMessage(config);
  return {send: (messages) => worker.postMessage(messages), end};
}
