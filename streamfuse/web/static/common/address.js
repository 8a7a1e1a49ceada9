// What is being shown stands after the # of the address, so a reload or a link brings it back.

export const addressed = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

export const addressOf = (camera) => `#${new URLSearchParams({ camera })}`;

export function setAddress(name, value) {
  const parts = new URLSearchParams(location.hash.slice(1));
  if (value === null) parts.delete(name);
  else parts.set(name, value);
  history.replaceState(null, "", `#${parts}`);
}
