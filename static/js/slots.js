// Renders Python's HTML into the page's named slots.

// Patches `node` in place to match `template`, which preserves focus, scroll position and a drag in progress.
function patchNode(node, template) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== template.nodeValue) node.nodeValue = template.nodeValue;
    return;
  }
  for (const {name} of [...node.attributes]) {
    // The user, not Python, decides whether a <details> element is open.
    if (!template.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const {name, value} of template.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (!node.matches("[data-slot], [data-chart]")) patchChildren(node, template);
}

function getNodeKey(node) {
  return `${node.nodeName} ${node.id} ${node.dataset?.slot} ${node.dataset?.chart}`;
}

function patchChildren(parent, template) {
  const unmatchedNodes = [...parent.childNodes];
  const templateNodes = [...template.childNodes];
  const matchedNodes = templateNodes.map((templateNode) => {
    const key = getNodeKey(templateNode);
    const index = unmatchedNodes.findIndex((node) => getNodeKey(node) === key);
    return index < 0 ? null : unmatchedNodes.splice(index, 1)[0];
  });
  for (const node of unmatchedNodes) node.remove();
  for (const [index, templateNode] of templateNodes.entries()) {
    const matchedNode = matchedNodes[index];
    if (matchedNode) patchNode(matchedNode, templateNode);
    const node = matchedNode ?? templateNode;
    const currentNode = parent.childNodes[index] ?? null;
    if (currentNode !== node) parent.insertBefore(node, currentNode);
  }
}

export function fillSlots(parent, htmlBySlot) {
  for (const slot of parent.querySelectorAll("[data-slot]")) {
    const html = htmlBySlot[slot.dataset.slot];
    if (html === undefined || html === slot.renderedHtml) continue;
    slot.renderedHtml = html;
    const template = document.createElement("template");
    template.innerHTML = html.trim();
    patchChildren(slot, template.content);
    fillSlots(slot, htmlBySlot);
  }
}

// Resets each control to the value in Python's HTML. Call it only when no action is pending.
export function syncInputs(root) {
  for (const slider of root.querySelectorAll("input[type=range]")) {
    if (slider.value !== slider.defaultValue) slider.value = slider.defaultValue;
  }
  for (const checkbox of root.querySelectorAll("input[type=checkbox]")) checkbox.checked = checkbox.defaultChecked;
  for (const select of root.querySelectorAll("select")) {
    const index = [...select.options].findIndex((option) => option.defaultSelected);
    if (select.selectedIndex !== index) select.selectedIndex = index;
  }
}
