// The points as a table, where they can be read, copied and typed exactly.
import { copyOf, onNumber, setNumber, setText, update } from "./dom.js";

export class Table {
  constructor(app) {
    this.app = app;
    this.store = app.store;
    this.details = app.find("#table");
    this.body = app.find("#table tbody");
    this.details.addEventListener("toggle", () => this.show());
    this.body.addEventListener("pointerleave", () => app.pointAt(null));
    app.find("#add-row").addEventListener("click", () => {
      const [low, high] = this.store.board.frame;
      const [x, y] = [0, 1].map((axis) => Number(((low[axis] + high[axis]) / 2).toPrecision(6)));
      this.store.addPoint([x, y, app.sideToAdd ?? 1]);
    });
  }

  show() {
    const { drawn, view } = this.store;
    if (!this.details.open || !view) return;
    const features = drawn.features ?? ["x₁", "x₂"];
    features.forEach((name, axis) => setText(this.app.find(`#feature-${axis}`), name));
    while (this.body.rows.length > drawn.points.length) this.body.lastElementChild.remove();
    while (this.body.rows.length < drawn.points.length) this.body.append(this.#newLine(this.body.rows.length));
    drawn.points.forEach((point, row) => this.#fill(this.body.rows[row], point, view.rows[row].cells, features));
    this.showPointed();
  }

  showPointed() {
    this.body.querySelector(".lit")?.classList.remove("lit");
    this.body.rows[this.app.pointed]?.classList.add("lit");
  }

  #newLine(row) {
    const line = copyOf(this.app.find("#table-line"));
    const [x, y] = line.querySelectorAll("input");
    const menu = line.querySelector("select");
    const button = line.querySelector("button");
    line.cells[0].textContent = row;
    menu.ariaLabel = `class of point ${row}`;
    button.ariaLabel = `delete point ${row}`;
    const restore = () => this.show();
    onNumber(x, (value) => this.store.changePoint(row, { x: value }), restore);
    onNumber(y, (value) => this.store.changePoint(row, { y: value }), restore);
    menu.addEventListener("change", () => this.store.changePoint(row, { side: menu.selectedIndex }));
    button.addEventListener("click", () => this.store.deletePoint(row));
    for (const type of ["pointerenter", "focusin"]) line.addEventListener(type, () => this.app.pointAt(row));
    return line;
  }

  #fill(line, point, cells, features) {
    const { names } = this.store.drawn;
    const menu = line.querySelector("select");
    line.querySelectorAll("input").forEach((input, axis) => {
      setNumber(input, point[axis]);
      input.ariaLabel = `${features[axis]} of point ${line.sectionRowIndex}`;
    });
    update(menu, names, () => menu.replaceChildren(...names.map((name) => new Option(name))));
    menu.selectedIndex = point[2];
    line.querySelectorAll(".value").forEach((cell, k) => setText(cell, cells[k]));
  }
}
