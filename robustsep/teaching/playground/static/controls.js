// The menus, sliders and buttons.
import { onNumber, setMarkup, setNumber, setText } from "./dom.js";

const HINTS = {
  add: (name) => `Click or tap an empty place to add a point of class ${name}. Drag a point to move it.`,
  relabel: () => "Click or tap a point to move it to the other class.",
  delete: () => "Click or tap a point to delete it.",
};

export class Controls {
  constructor(app, { menus, maxFileBytes }, address) {
    this.app = app;
    this.store = app.store;
    this.sliders = [...app.root.querySelectorAll(".slider")];
    this.#connectMenus(menus);
    this.sliders.forEach((slider) => this.#connectSlider(slider));
    this.#connectButtons(address);
    this.#connectFileChooser(maxFileBytes);
    app.find("#tools").addEventListener("change", () => app.show());
  }

  show() {
    const { find, store } = this.app;
    const { board, view } = store;
    for (const name of ["problem", "kernel", "preset"]) find(`#${name}`).value = board[name];
    if (find("#preset").selectedIndex < 0) find("#preset").value = "";
    find("#kernel-choice").hidden = !view.kernel;
    setMarkup(find("#kernel-formula"), view.kernel);
    for (const slider of this.sliders) this.#showSlider(slider);
    for (const side of [0, 1]) {
      setMarkup(find(`#key-${side}`), view.classKeys[side]);
      setText(find(`#name-${side}`), board.names[side]);
    }
    setText(find("#hint"), (HINTS[this.app.tool] ?? HINTS.add)(board.names[this.app.sideToAdd]));
    find("#undo").disabled = !store.past.length;
    find("#redo").disabled = !store.future.length;
  }

  #connectMenus(menus) {
    for (const [name, choices] of Object.entries(menus)) {
      const menu = this.app.find(`#${name}`);
      menu.append(...choices.map((choice) => new Option(choice)));
      menu.addEventListener("change", () => {
        if (name === "preset") this.store.load({ action: "preset", name: menu.value });
        else this.store.edit({ [name]: menu.value });
      });
    }
  }

  // A slider steps through the round values that Python gave it, and the field beside it takes any other.
  #connectSlider(slider) {
    const { name } = slider.dataset;
    const [range, field] = slider.querySelectorAll("input");
    range.addEventListener("input", () => {
      slider.gesture ??= {};
      this.store.edit({ [name]: slider.stops[range.valueAsNumber] }, slider.gesture);
    });
    range.addEventListener("change", () => (slider.gesture = null));
    onNumber(
      field,
      (value) => this.store.edit({ [name]: value }),
      () => this.show(),
    );
  }

  #showSlider(slider) {
    const { name } = slider.dataset;
    const [range, field] = slider.querySelectorAll("input");
    const stops = this.store.view.sliders[name];
    const value = this.store.board[name];
    slider.hidden = !stops;
    if (!stops) return;
    if (!slider.gesture) slider.stops = stops; // they must not shift under the user's hand
    range.max = slider.stops.length - 1;
    if (slider.stops.includes(value)) range.value = slider.stops.indexOf(value);
    range.setAttribute("aria-valuetext", value);
    setNumber(field, value);
  }

  #connectButtons(address) {
    const { app, store } = this;
    const actions = {
      undo: () => store.undo(),
      redo: () => store.redo(),
      fit: () => store.load({ action: "fit" }),
      open: () => app.find("#file").click(),
      link: () => this.#copy(address + store.view.link),
      csv: () => this.#save("csv"),
      svg: () => this.#save("svg"),
      png: () => this.#save("png"),
      dismiss: () => app.notify(""),
    };
    for (const [name, action] of Object.entries(actions)) app.find(`#${name}`).addEventListener("click", action);
  }

  #connectFileChooser(maxFileBytes) {
    const chooser = this.app.find("#file");
    chooser.addEventListener("change", async () => {
      // One byte beyond the limit is enough for Python to say that the file is too large.
      const bytes = new Uint8Array(await chooser.files[0].slice(0, maxFileBytes + 1).arrayBuffer());
      chooser.value = ""; // so that the same file can be opened again
      const content = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
      this.store.load({ action: "open", content });
    });
  }

  async #copy(link) {
    try {
      await navigator.clipboard.writeText(link);
      this.app.notify("The link is copied. It opens this board wherever robustsep playground is running.");
    } catch {
      prompt("Copy this link:", link);
    }
  }

  async #save(kind) {
    const file = await this.store.request({ action: "save", kind });
    if (!file) return;
    const anchor = document.createElement("a");
    anchor.href = `data:${file.type};base64,${file.content}`;
    anchor.download = file.name;
    anchor.click();
  }
}
