// Builds and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** What a control stands for, which stays the same when a tick moves it. */
export const identity = (element) => element?.dataset.key ?? element?.dataset.go;

export function focusOn(container, wanted) {
  const controls = [...container.querySelectorAll(":is([data-key], [data-go]):not(:disabled)")];
  (controls.find((control) => identity(control) === wanted) ?? container).focus({ preventScroll: true });
}

/** Make a container show these children. Elements are updated where they stand, and the focus follows its control. */
export function redraw(container, ...children) {
  const focused = container.contains(document.activeElement) && identity(document.activeElement);
  updateChildren(container, html("div", {}, children));
  if (focused && focused !== identity(document.activeElement)) focusOn(container, focused);
}

const alike = (a, b) => a.nodeName === b.nodeName && a.classList?.[0] === b.classList?.[0];

function updateChildren(shown, fresh) {
  const old = [...shown.childNodes];
  for (const node of [...fresh.childNodes]) {
    const at = old.findIndex((each) => alike(each, node));
    if (at < 0) {
      shown.insertBefore(node, old[0] ?? null);
      continue;
    }
    for (const passed of old.splice(0, at)) passed.remove();
    update(old.shift(), node);
  }
  for (const left of old) left.remove();
}

function update(shown, fresh) {
  if (shown.nodeName === "DETAILS") fresh.open = shown.open;
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = fresh.data);
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  updateChildren(shown, fresh);
}
