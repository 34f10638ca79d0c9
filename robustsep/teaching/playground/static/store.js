// The board, its history, and the conversation with Python.

const RETRY_DELAY = 1000; // ms
const MAX_UNDO = 200;
const STOPPED = "The playground has stopped. Start it again, and this page will carry on with your points.";

export class Store {
  board = null; // as the user has left it; never changed in place
  view = null; // Python's latest view, of the board `drawn`
  drawn = null;
  past = [];
  future = [];
  #gesture = null;
  #isStale = false;
  #isAsking = false;
  #wasStopped = false;

  // `page` has size(), show() and notify(text).
  constructor(ask, page) {
    this.ask = ask;
    this.page = page;
  }

  // Change parts of the board. Changes that share a `gesture`, such as those of one drag, are undone together.
  edit(changes, gesture = null) {
    const board = { ...this.board, ...changes };
    if (JSON.stringify(board) === JSON.stringify(this.board)) return;
    if (gesture === null || gesture !== this.#gesture) {
      this.past = [...this.past.slice(1 - MAX_UNDO), this.board];
      this.future = [];
      this.page.notify("");
    }
    this.#gesture = gesture;
    this.board = board;
    this.refresh();
  }

  addPoint(point, gesture) {
    this.#editPoints([...this.board.points, point], gesture);
    return this.board.points.length - 1;
  }

  // `changes` may hold x, y and side.
  changePoint(row, changes, gesture) {
    const old = this.board.points[row];
    if (!old) return;
    const { x = old[0], y = old[1], side = old[2] } = changes;
    this.#editPoints(this.board.points.with(row, [x, y, side]), gesture);
  }

  relabelPoint(row) {
    this.changePoint(row, { side: 1 - this.board.points[row]?.[2] });
  }

  deletePoint(row) {
    this.#editPoints(this.board.points.filter((_, other) => other !== row));
  }

  #editPoints(points, gesture) {
    this.edit({ points, preset: "" }, gesture);
  }

  undo() {
    this.#travel(this.past, this.future);
  }

  redo() {
    this.#travel(this.future, this.past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.board);
    this.board = from.pop();
    this.#gesture = null;
    this.page.notify("");
    this.refresh();
  }

  // Ask something about the board. A refusal is shown to the user, and gives null.
  async request(request) {
    const reply = await this.ask({ board: this.board, ...request }).catch(() => ({ error: STOPPED }));
    if (reply.error) this.page.notify(reply.error);
    return reply.error ? null : reply;
  }

  // Take the board that Python makes of a preset, a file or a link.
  async load(request) {
    const reply = await this.request(request);
    if (!reply) return;
    this.edit(reply.board);
    this.page.notify(reply.notice ?? "");
  }

  // One view is asked for at a time, always of the newest board, so a quick drag builds no queue.
  async refresh() {
    this.#isStale = true;
    if (this.#isAsking || !this.board) return;
    this.#isAsking = true;
    try {
      while (this.#isStale) {
        this.#isStale = false;
        await this.#draw(this.board);
      }
    } finally {
      this.#isAsking = false;
    }
  }

  async #draw(board) {
    const reply = await this.ask({ action: "view", board, ...this.page.size() }).catch(() => null);
    if (reply === null) {
      this.page.notify(STOPPED);
      this.#wasStopped = true;
      this.#isStale = true;
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
      return;
    }
    if (reply.error) {
      this.#takeBack(board);
      this.page.notify(reply.error);
    } else {
      this.view = reply;
      this.drawn = board;
      if (this.#wasStopped) this.page.notify("");
    }
    this.#wasStopped = false;
    if (this.view) this.page.show();
  }

  // Return to the last board that could be drawn, or else to the one before.
  #takeBack(refused) {
    const good = this.drawn ?? this.past.at(-1) ?? refused;
    if (this.past.includes(good)) this.past.length = this.past.lastIndexOf(good);
    this.board = good;
    this.#isStale = this.drawn === null && good !== refused;
  }
}
