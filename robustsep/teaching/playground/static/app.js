// The playground, the same in a tab and in a notebook. It holds the board and handles the user's hands.
// Python solves the board, draws it and words it.
import { Controls } from "./controls.js";
import { copyOf, setMarkup, setText } from "./dom.js";
import { Panel } from "./panel.js";
import { Store } from "./store.js";
import { Table } from "./table.js";

const DRAWN_FONT = 15; // pixels; with larger text the pictures' marks grow too
const SLOW = 600; // ms without a reply, after which the pictures are dimmed
const MIN_PIXELS = 120;
const MAX_PIXELS = 8000;

class App {
  pointed = null; // the row under the pointer, or chosen by the keys
  #isAnnouncing = false;

  constructor(host, { ask, markup, style, onView }) {
    this.root = host.attachShadow({ mode: "open" }); // a notebook's styles stay out, and ours stay in
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(style);
    this.root.adoptedStyleSheets = [sheet];
    this.root.innerHTML = markup;
    this.find = (selector) => this.root.querySelector(selector);
    this.onView = onView;
    this.store = new Store(async (request) => this.#whileBusy(ask(request)), this);
    this.panels = ["primal", "dual"].map((side) => {
      const element = copyOf(this.find("#panel"));
      element.id = side;
      element.querySelector("h2").textContent = side;
      element.querySelector(".picture").ariaLabel = `The ${side} picture`;
      this.find("#panels").append(element);
      return new Panel(side, element, this);
    });
  }

  async start({ opening, link, address, keys }) {
    const first = await this.store.request({ action: opening });
    if (!first) return;
    const linked = link ? await this.store.request({ action: "link", link }) : null;
    this.store.board = (linked ?? first).board;
    this.controls = new Controls(this, first, address);
    this.table = new Table(this);
    keys.addEventListener("keydown", (event) => this.#shortcut(event));
    new ResizeObserver(() => this.store.refresh()).observe(this.panels[0].picture); // which also draws the first view
  }

  get tool() {
    return this.find("#tools :checked").value;
  }

  // The class that a click adds, or null if it relabels or deletes.
  get sideToAdd() {
    return { "add 0": 0, "add 1": 1 }[this.tool] ?? null;
  }

  size() {
    const { picture } = this.panels[0];
    const zoom = parseFloat(getComputedStyle(picture).fontSize) / DRAWN_FONT || 1;
    const scaled = (pixels) => Math.min(Math.max(Math.round(pixels / zoom), MIN_PIXELS), MAX_PIXELS);
    return { width: scaled(picture.clientWidth), height: scaled(picture.clientHeight) };
  }

  show() {
    const { view } = this.store;
    if (!view) return;
    this.panels.forEach((panel) => panel.show());
    this.controls.show();
    this.table.show();
    this.find("#certificate").dataset.state = view.verdict.state;
    setText(this.find("#headline"), view.verdict.headline);
    setText(this.find("#bounds"), view.verdict.text);
    setMarkup(this.find("#closing-curves"), view.closing);
    this.find("#closing").hidden = !view.closing;
    if (this.#isAnnouncing) this.announce();
    this.onView?.(view);
  }

  pointAt(row) {
    if (row === this.pointed || !this.store.view) return;
    this.pointed = row;
    this.panels.forEach((panel) => panel.showPointed());
    this.table.showPointed();
  }

  // Tell a screen reader about the row that the keys have chosen, once its picture is up to date.
  announce() {
    const { board, drawn } = this.store;
    this.#isAnnouncing = board !== drawn;
    const point = board.points[this.pointed];
    if (this.#isAnnouncing || !point) return;
    const notes = this.panels.map((panel) => panel.part("note").textContent).join(" ");
    setText(this.find("#spoken"), `Class ${board.names[point[2]]}, at ${point[0]}, ${point[1]}. ${notes}`);
  }

  notify(text) {
    setText(this.find("#notice-text"), text);
    this.find("#notice").classList.toggle("shown", Boolean(text));
  }

  async #whileBusy(reply) {
    const app = this.find("#app");
    const timer = setTimeout(() => app.classList.add("slow"), SLOW);
    app.ariaBusy = "true";
    try {
      return await reply;
    } finally {
      clearTimeout(timer);
      app.classList.remove("slow");
      app.ariaBusy = "false";
    }
  }

  #shortcut(event) {
    const key = event.key.toLowerCase();
    const isTyping = event.composedPath()[0].dataset?.isTyping; // then the field has an undo of its own
    if (isTyping || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) this.store.redo();
    else this.store.undo();
  }
}

// `ask` sends a request to Python and promises its reply, and `keys` is where undo and redo are listened for.
export async function mount(host, settings) {
  const app = new App(host, settings);
  await app.start(settings);
  return app.store;
}
