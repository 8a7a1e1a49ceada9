// The token, and the form that asks for it. Other tabs get one only when the server has taken it.

import { $, element } from "./dom.js";
import { ofAllTabs, ofThisTab } from "./storage.js";

const form = element("form", { id: "login", hidden: true });
const field = element("input", { id: "token", type: "password", required: true });
const reason = element("p", { id: "refusal", role: "alert" });
field.autocomplete = "current-password";
form.append(
  element("label", { htmlFor: "token" }, "This view needs its token"),
  field,
  element("button", { className: "primary" }, "Open"),
  reason,
);
$("header").after(form);

export const currentToken = () => ofThisTab.get("token") ?? ofAllTabs.get("token");

/** The server takes nothing else, and a header could not carry it. */
const isWellFormed = (token) => /^[!-~]+$/.test(token);

export function authorization(token) {
  return token && isWellFormed(token) ? { Authorization: `Bearer ${token}` } : {};
}

export function tokenAccepted(token) {
  if (token !== currentToken()) return;
  if (token && isWellFormed(token)) ofAllTabs.set("token", token);
  ofThisTab.set("token", null);
  form.hidden = true;
  field.value = reason.textContent = "";
}

export function tokenRefused(token) {
  if (token !== currentToken()) return;
  const wasHidden = form.hidden;
  form.hidden = false;
  if (wasHidden) field.focus();
  if (!token) return;
  const message = isWellFormed(token)
    ? "That token is wrong, or no longer valid."
    : "That token is wrong: it holds a space or a special character, such as a long dash.";
  if (reason.textContent !== message) reason.textContent = message;
}

export function onTokenEntered(action) {
  form.addEventListener("submit", action);
}

onTokenEntered((event) => {
  event.preventDefault();
  reason.textContent = "";
  ofThisTab.set("token", field.value.trim());
});

// A link's token leaves the address bar at once. Unlike a form's, its "+" is not a space.
const linked = location.search.match(/[?&]token=([^&]+)/)?.[1];
if (linked) {
  ofThisTab.set("token", new URLSearchParams(`t=${linked.replaceAll("+", "%2B")}`).get("t"));
  history.replaceState(null, "", location.pathname + location.hash);
}
