// The script of both web workers. It starts Python, and carries messages to and from static_site/worker.py
// or static_site/background_worker.py.
import {fetchPack} from "./site-files.js";
import {startWorker} from "./site-python.js";

// On two cores, starting the background worker would slow a slider, so it waits until the session is idle.
const BACKGROUND_START_DELAY_MS = navigator.hardwareConcurrency > 2 ? 0 : 3000;
const DOWNLOAD_ERROR = "This needs a part of the lab that could not be downloaded. Check the connection, and reload the page.";
const PRELOADED_LIBRARIES = ["numpy", "scipy.linalg", "scipy.special", "scipy.sparse.linalg", "scipy.optimize", "scipy.stats"];

function importSource(source) {
  const blob = new Blob([source], {type: "text/javascript;charset=utf-8"});
  return import(URL.createObjectURL(blob));
}

async function startPython(config) {
  const download = (path) => fetchPack(path, config.home, (bytes) => postMessage({bytes}));
  // The interpreter is downloaded first, so that it starts while the packages download.
  const coreFiles = await download(config.core);
  const packs = Promise.all(config.packs.map(download));
  const [{loadPyodide}, {default: createPyodideModule}] = await Promise.all([
    importSource(coreFiles.get("pyodide.mjs")),
    importSource(coreFiles.get("pyodide.asm.mjs")),
  ]);

  // Pyodide fetches its other files by URL. Serve them from the pack while it loads.
  const indexURL = new URL("packed/", config.home).href;
  const originalFetch = fetch;
  self.fetch = async (url, options) => {
    if (!String(url).startsWith(indexURL)) return originalFetch(url, options);
    const name = String(url).slice(indexURL.length);
    return new Response(coreFiles.get(name), {headers: {"Content-Type": "application/wasm"}});
  };
  // PYTHONOPTIMIZE=2 matches static_site/bytecode.py. It drops docstrings, which SciPy is slow to format.
  const env = {PYTHONPATH: config.root, PYTHONDONTWRITEBYTECODE: "1", PYTHONOPTIMIZE: "2"};
  const pyodide = await loadPyodide({indexURL, createPyodideModule, lockFileContents: config.lock, env, stderr: console.error});
  self.fetch = originalFetch;
  coreFiles.clear();

  writePacks(pyodide, config.root, await packs);
  return pyodide;
}

// Only writes the files. An extension module is linked when Python imports it, and most never are.
function writePacks({FS, runPython}, root, packs) {
  for (const pack of packs) {
    for (const [name, bytes] of pack) {
      const path = `${root}/${name}`;
      FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      FS.writeFile(path, bytes, {canOwn: true});
    }
  }
  runPython("import importlib; importlib.invalidate_caches()");
}

// Each time Emscripten links an extension module, it scans its whole symbol table for unresolved entries, which
// takes a quarter of the start time. Resolved entries are moved to the table's prototype, which it does not scan.
function importLibraries(pyodide) {
  const symbolTable = pyodide._module.GOT;
  const resolvedSymbols = Object.create(null);
  Object.setPrototypeOf(symbolTable, resolvedSymbols);
  for (const library of PRELOADED_LIBRARIES) {
    pyodide.pyimport(library);
    for (const [symbol, entry] of Object.entries(symbolTable)) {
      if (entry.value === -1) continue;
      resolvedSymbols[symbol] = entry;
      delete symbolTable[symbol];
    }
  }
}

function importWorkerModule(pyodide, name) {
  pyodide.runPython("import gc; gc.disable()");
  importLibraries(pyodide);
  const module = pyodide.pyimport(`ensemble_lab_app.static_site.${name}`);
  pyodide.pyimport("ensemble_lab_app.assets").enable_template_bytecode_cache();
  pyodide.runPython("gc.freeze(); gc.enable()"); // the libraries' objects are permanent
  return module;
}

// A worker that the browser terminates fires no event, but it releases its locks, which site-python.js detects.
function announceReady() {
  const announceWithoutLock = () => postMessage({ready: true});
  if (!navigator.locks) return announceWithoutLock();
  const lock = `ensemble-lab ${Math.random()}`;
  const holdForever = () => new Promise(() => postMessage({ready: true, lock}));
  navigator.locks.request(lock, holdForever).catch(announceWithoutLock);
}

// Owns the Python worker object, and implements `Bridge` of static_site/bridge.py, whose method names it keeps.
class PythonBridge {
  #pyodide;
  #config;
  #python;
  #backgroundWorker = null;
  #backgroundStartTimer = null;
  #packDownloads = new Map(); // promises, by path
  #scheduler = new MessageChannel(); // unlike setTimeout, it has no minimum delay
  #isScheduled = false;

  constructor(pyodide, config) {
    this.#pyodide = pyodide;
    this.#config = config;
    this.#scheduler.port1.onmessage = () => this.#runTimeSlice();
    const moduleNames = Object.keys(config.onDemand);
    if (config.isBackground) {
      const {BackgroundWorker} = importWorkerModule(pyodide, "background_worker");
      this.#python = BackgroundWorker(this, moduleNames);
    } else {
      const {SessionWorker} = importWorkerModule(pyodide, "worker");
      this.#python = SessionWorker(this, config.root, moduleNames, config.isStopped, Boolean(config.background?.isAllowed));
    }
  }

  // The session worker receives actions, and the background worker receives pickled commands.
  receiveMessages(messages) {
    for (const message of messages) {
      this.#python.receive_message(this.#config.isBackground ? message : JSON.stringify(message));
    }
    this.#scheduleTimeSlice();
  }

  post_message(message, bytes) {
    const data = bytes.toJs().buffer;
    postMessage({message, data}, [data]);
  }

  install_module(moduleName) {
    // The packs are written together, because a package whose import fails midway cannot be imported again.
    const downloads = this.#config.onDemand[moduleName].map((path) => this.#downloadPack(path));
    const installation = Promise.all(downloads).then((packs) => writePacks(this.#pyodide, this.#config.root, packs));
    const finish = (error) => {
      this.#python.installer.handle_result(moduleName, error);
      this.#scheduleTimeSlice();
    };
    installation.then(() => finish(""), () => finish(DOWNLOAD_ERROR)).catch(reportError);
  }

  report_out_of_memory() {
    postMessage({isOutOfMemory: true});
  }

  start_background_worker() {
    const forwardTo = (methodName) => (...args) => {
      this.#python.background[methodName](...args);
      this.#scheduleTimeSlice();
    };
    this.#backgroundWorker = startWorker({...this.#config, isBackground: true, background: null}, {
      progress() {},
      ready: forwardTo("handle_ready"),
      update: forwardTo("handle_update"),
      end: forwardTo("handle_exit"),
    });
  }

  send_command(bytes) {
    this.#backgroundWorker.send([bytes.toJs()]);
  }

  send_update(bytes) {
    postMessage({update: bytes.toJs()});
  }

  async #downloadPack(path) {
    if (!this.#packDownloads.has(path)) this.#packDownloads.set(path, fetchPack(path, this.#config.home));
    try {
      return await this.#packDownloads.get(path);
    } catch (error) {
      this.#packDownloads.delete(path); // the next job that needs it tries again
      throw error;
    }
  }

  #scheduleTimeSlice() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#scheduler.port2.postMessage(null);
  }

  #runTimeSlice() {
    this.#isScheduled = false;
    clearTimeout(this.#backgroundStartTimer);
    if (this.#python.run_time_slice()) {
      this.#scheduleTimeSlice();
    } else if (this.#config.background?.isEarly) {
      const start = () => this.#python.background.start_if_available();
      this.#backgroundStartTimer = setTimeout(start, BACKGROUND_START_DELAY_MS);
    }
  }
}

async function runWorker(config) {
  const pyodide = await startPython(config);
  const bridge = new PythonBridge(pyodide, config);
  onmessage = ({data: messages}) => bridge.receiveMessages(messages);
  announceReady();
}

onmessage = ({data: config}) => runWorker(config).catch(reportError);
