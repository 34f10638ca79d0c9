// The playground in a tab of its own: requests go over HTTP, and the address holds the board.
import { mount } from "./app.js";

const LINK_DELAY = 200; // ms; browsers limit how often the address may change

async function ask(request) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("ask", { method: "POST", headers, body: JSON.stringify(request) });
  return response.ok ? response.json() : { error: `The request was refused: ${response.statusText}.` };
}

const read = async (name) => (await fetch(name)).text();
const [markup, style] = await Promise.all([read("app.html"), read("app.css")]);

let linkTimer;
const store = await mount(document.getElementById("playground"), {
  ask,
  markup,
  style,
  opening: "start",
  link: location.hash,
  address: location.origin + location.pathname,
  keys: document,
  onView(view) {
    clearTimeout(linkTimer);
    linkTimer = setTimeout(() => history.replaceState(null, "", view.link), LINK_DELAY);
  },
});

addEventListener("hashchange", () => {
  clearTimeout(linkTimer);
  store.load({ action: "link", link: location.hash });
});
