// One of the two panels: its formula, its picture, and what a mouse, a finger or a key does there.
import { copyOf, setMarkup, setText, update } from "./dom.js";

const REACH = { mouse: 13, pen: 16, touch: 26 }; // how near a point a press must be, in pixels
const TAP = 10; // how far a finger may slide in a tap, in pixels
const KEY_STEP = 4; // pixels; five times as far with Shift
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Panel {
  #drag = null;
  #tap = null;

  // `app` has the store, the chosen tool, and the row that is pointed at.
  constructor(side, element, app) {
    this.side = side;
    this.app = app;
    this.store = app.store;
    this.element = element;
    this.part = (name) => element.querySelector(`.${name}`);
    this.picture = this.part("picture");
    const on = (type, handler) => this.picture.addEventListener(type, handler.bind(this), { passive: false });
    on("pointerdown", this.#press);
    on("pointermove", this.#move);
    on("pointerup", this.#release);
    on("pointercancel", () => (this.#drag = this.#tap = null));
    on("pointerleave", (event) => event.pointerType === "mouse" && !this.#drag && app.pointAt(null));
    on("contextmenu", (event) => event.preventDefault());
    on("touchmove", (event) => this.#drag && event.preventDefault()); // anywhere else, a finger scrolls the page
    on("keydown", this.#key);
  }

  get shown() {
    return this.store.view?.panels[this.side];
  }

  show() {
    const { formula, axes, svg, facts, legend } = this.shown;
    setMarkup(this.part("formula"), formula);
    setMarkup(this.part("axes"), axes);
    setMarkup(this.part("drawing"), svg);
    setText(this.part("facts"), facts);
    update(this.part("legend"), legend, () => {
      const items = legend.map(([key, label]) => {
        const item = copyOf(this.app.find("#legend-item"));
        item.firstElementChild.innerHTML = key;
        item.lastElementChild.textContent = label;
        return item;
      });
      this.part("legend").replaceChildren(...items);
    });
    this.showPointed();
  }

  // Light up the row that is pointed at: its place, its constraint, and what that comes to.
  showPointed() {
    const row = this.app.pointed;
    const spot = this.shown.spots[row];
    const note = this.store.view.rows[row]?.[this.side];
    const halo = this.part("halo");
    this.element.classList.toggle("lit", Boolean(note));
    this.picture.dataset.cursor = this.#cursor(spot);
    if (note) setMarkup(this.part("note"), note);
    else setText(this.part("note"), this.shown.summary);
    halo.setAttribute("viewBox", this.#svg.getAttribute("viewBox"));
    halo.firstElementChild.setAttribute("r", spot ? 17 : 0);
    if (spot) halo.firstElementChild.setAttribute("transform", `translate(${spot})`);
  }

  #cursor(spot) {
    if (!this.shown.isEditable) return "default";
    if (this.app.sideToAdd === null) return spot ? "pointer" : "default";
    return spot ? "grab" : "crosshair";
  }

  get #svg() {
    return this.part("drawing").firstElementChild;
  }

  #pixelAt(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.#svg.getScreenCTM().inverse());
    return [x, y];
  }

  #rowAt(event) {
    const [x, y] = this.#pixelAt(event);
    const distances = this.shown.spots.map((spot) => Math.hypot(spot[0] - x, spot[1] - y));
    const nearest = Math.min(...distances);
    return nearest <= (REACH[event.pointerType] ?? REACH.mouse) ? distances.indexOf(nearest) : null;
  }

  #isInside([x, y]) {
    const [[left, top], [right, bottom]] = this.store.view.area;
    return left <= x && x <= right && top <= y && y <= bottom;
  }

  // The coordinates at a pixel, kept inside the frame, and with no more digits than a pixel can tell apart.
  #placeAt(pixel) {
    const { area, frame } = this.store.view;
    const [x, y] = [0, 1].map((axis) => {
      const pixels = area[1][axis] - area[0][axis];
      const inset = Math.min(Math.max(pixel[axis] - area[0][axis], 3), pixels - 3);
      const share = axis === 0 ? inset / pixels : 1 - inset / pixels;
      const span = frame[1][axis] - frame[0][axis];
      const step = 10 ** Math.floor(Math.log10(span / pixels));
      return Number((Math.round((frame[0][axis] + share * span) / step) * step).toPrecision(15));
    });
    return { x, y };
  }

  #add(pixel, gesture) {
    const { x, y } = this.#placeAt(pixel);
    const row = this.store.addPoint([x, y, this.app.sideToAdd], gesture);
    this.app.pointAt(row);
    return row;
  }

  #delete(row) {
    this.store.deletePoint(row);
    this.app.pointAt(null);
  }

  #press(event) {
    if (!this.shown || !event.isPrimary || event.button === 1) return;
    const pixel = this.#pixelAt(event);
    const row = this.#rowAt(event);
    this.app.pointAt(row);
    // After a deletion, the picture numbers its rows the old way until it is drawn again.
    if (!this.shown.isEditable || this.store.board.points.length < this.shown.spots.length) return;
    const tool = event.button === 2 ? "delete" : event.shiftKey ? "relabel" : this.app.tool;
    if (tool === "delete" || tool === "relabel") {
      if (row === null) return;
      if (tool === "delete") this.#delete(row);
      else this.store.relabelPoint(row);
    } else if (row !== null) {
      this.#startDrag(event, row, this.shown.spots[row], {});
    } else if (this.#isInside(pixel) && event.pointerType === "touch") {
      this.#tap = pixel; // it may yet turn out to be a scroll
    } else if (this.#isInside(pixel)) {
      const gesture = {};
      this.#startDrag(event, this.#add(pixel, gesture), pixel, gesture);
    }
  }

  #startDrag(event, row, spot, gesture) {
    const [x, y] = this.#pixelAt(event);
    this.#drag = { row, gesture, grip: [spot[0] - x, spot[1] - y] }; // the grip keeps the point from jumping
    this.picture.setPointerCapture(event.pointerId);
  }

  #move(event) {
    if (!this.shown || !event.isPrimary) return;
    if (this.#drag) {
      const { row, gesture, grip } = this.#drag;
      const [x, y] = this.#pixelAt(event);
      this.store.changePoint(row, this.#placeAt([x + grip[0], y + grip[1]]), gesture);
    } else if (event.pointerType !== "touch") {
      this.app.pointAt(this.#rowAt(event));
    }
  }

  #release(event) {
    if (!event.isPrimary) return;
    if (this.#tap) {
      const [x, y] = this.#pixelAt(event);
      if (Math.hypot(x - this.#tap[0], y - this.#tap[1]) < TAP) this.#add(this.#tap);
    }
    this.#drag = this.#tap = null;
  }

  // The pixel of a row as the board has it now, which may be ahead of the picture.
  #pixelOf(row) {
    const { area, frame } = this.store.view;
    return [0, 1].map((axis) => {
      const share = (this.store.board.points[row][axis] - frame[0][axis]) / (frame[1][axis] - frame[0][axis]);
      return area[0][axis] + (axis === 0 ? share : 1 - share) * (area[1][axis] - area[0][axis]);
    });
  }

  #key(event) {
    if (!this.shown || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const count = this.store.board.points.length;
    const row = this.app.pointed < count ? this.app.pointed : null;
    const canEdit = this.shown.isEditable && row !== null;
    if ((key === "n" || key === "p" || (key in ARROWS && row === null)) && count) {
      this.app.pointAt(key === "p" ? ((row ?? 0) + count - 1) % count : ((row ?? -1) + 1) % count);
    } else if (key in ARROWS && canEdit) {
      this.#nudge(row, ARROWS[key], event.shiftKey ? 5 * KEY_STEP : KEY_STEP);
    } else if (key === "a" && this.shown.isEditable) {
      const [[left, top], [right, bottom]] = this.store.view.area;
      const { x, y } = this.#placeAt([(left + right) / 2, (top + bottom) / 2]);
      this.app.pointAt(this.store.addPoint([x, y, this.app.sideToAdd ?? 1]));
    } else if (key === "r" && canEdit) {
      this.store.relabelPoint(row);
    } else if ((key === "Delete" || key === "Backspace") && canEdit) {
      this.#delete(row);
    } else if (key === "Escape") {
      this.app.pointAt(null);
    } else {
      return;
    }
    event.preventDefault();
    this.app.announce();
  }

  #nudge(row, [right, down], step) {
    const [x, y] = this.#pixelOf(row);
    const place = this.#placeAt([x + step * right, y + step * down]);
    this.store.changePoint(row, right ? { x: place.x } : { y: place.y }, `keys on row ${row}`);
  }
}
