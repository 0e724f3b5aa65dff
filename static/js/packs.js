// Reads packs, the compressed archives that session/packs.py writes.
const NEWLINE_BYTE = 10;

// Returns a Map from file name to bytes.
export async function readPack(stream) {
  const response = new Response(stream.pipeThrough(new DecompressionStream("gzip")));
  const bytes = new Uint8Array(await response.arrayBuffer());
  let offset = bytes.indexOf(NEWLINE_BYTE) + 1;
  const files = new Map();
  for (const [name, size] of parseJson(bytes.subarray(0, offset))) {
    files.set(name, bytes.subarray(offset, offset + size));
    offset += size;
  }
  return files;
}

export function parseJson(bytes) {
  return JSON.parse(new TextDecoder().decode(bytes));
}

// Runs the only file in `pack` as a classic script.
export function runScript(pack) {
  const [source] = pack.values();
  const script = document.createElement("script");
  script.textContent = new TextDecoder().decode(source);
  document.head.append(script);
}
