// The playground in a notebook: requests go through the widget's channel to the kernel.

// A widget is one module with no address, so the page's other modules come as text and are given addresses here.
function addressOf(name, files, known = new Map()) {
  if (!known.has(name)) {
    const link = (_, other) => `from "${addressOf(other, files, known)}"`;
    const source = files[name].replace(/from "\.\/([\w.]+)"/g, link);
    known.set(name, URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  return known.get(name);
}

function channel(model) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, reply }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  });
  return (request) =>
    new Promise((resolve) => {
      const id = Math.random().toString(36); // every view of the widget hears every reply
      waiting.set(id, resolve);
      model.send({ id, request });
    });
}

async function render({ model, el }) {
  const files = model.get("files");
  const { mount } = await import(addressOf("app.js", files));
  const host = el.appendChild(document.createElement("div"));
  host.style.fontSize = `${14 * model.get("zoom")}px`;
  host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys as commands for the cell
  host.dataset.jpSuppressContextMenu = "true";
  // This does not wait for the kernel, which may be busy with the cells that follow.
  mount(host, {
    ask: channel(model),
    markup: files["app.html"],
    style: files["app.css"],
    opening: "resume",
    address: model.get("address"),
    keys: host,
  });
}

export default { render };
