// Conversions between bytes and base64, in which files travel inside JSON and HTML.

export function encodeBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });
}

export function decodeBase64(base64) {
  const binaryText = atob(base64);
  return new Uint8Array(binaryText.length).map((_, index) => binaryText.charCodeAt(index));
}
