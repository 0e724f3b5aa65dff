// The site's status bar, which reports on loading and on Python.
const statusBar = document.getElementById("quiet");

// A `progress` of 1 or more shows an indeterminate bar. An empty `text` hides the status bar.
export function showStatus(text, {progress, buttonLabel, onClick} = {}) {
  const [label, progressBar, button] = statusBar.children;
  statusBar.hidden = !text;
  if (label.textContent !== text) label.textContent = text;
  progressBar.hidden = progress === undefined;
  progressBar.value = progress ?? 0;
  if (progress >= 1) progressBar.removeAttribute("value");
  button.hidden = !buttonLabel;
  button.textContent = buttonLabel;
  button.onclick = onClick;
}

export function hideStatus() {
  showStatus("");
}

// Moves the status bar from the centre of the empty page to its edge.
export function dockStatus() {
  statusBar.classList.remove("alone");
}
