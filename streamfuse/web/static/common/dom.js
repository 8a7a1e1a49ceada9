// Helpers for elements. Text is only ever set as text, so that a name cannot become markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export const fromTemplate = (selector) => $(selector).content.firstElementChild.cloneNode(true);

/** Leaves equal text alone, which keeps a selection and spares screen readers a repeat. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setLamp(target, text, tone) {
  setText(target, text);
  target.dataset.tone = tone;
}

export function setItems(list, texts) {
  if (list.textContent === texts.join("")) return;
  list.replaceChildren(...texts.map((text) => element("li", {}, text)));
}

export function onButtons(group, action) {
  for (const button of group.querySelectorAll("button")) button.onclick = () => action(button);
}

export function press(group, value) {
  for (const button of group.children) button.ariaPressed = button.value === value;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const percent = (fraction) => `${100 * fraction}%`;

/** Where a pointer is, from [0, 0] at an element's top left to [1, 1] at its bottom right. */
export function placeIn(target, event) {
  const { left, top, width, height } = target.getBoundingClientRect();
  return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
}

export function paint(canvas, picture, width = picture.width) {
  if (canvas.width !== width || canvas.height !== picture.height) {
    Object.assign(canvas, { width, height: picture.height });
  }
  canvas.getContext("2d").drawImage(picture, 0, 0);
}

export function saveFile(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
