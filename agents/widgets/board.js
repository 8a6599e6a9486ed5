// The clickable board. It follows position.js.

const AGENT_PAUSE_MS = 350;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** A transparent layer over the picture, with a group for each cell and a target for each piece. */
function targetLayer(setup, picture) {
  const { margin, size, cols, cells, pieces } = setup;
  const groups = cells.map((name, cell) => {
    const x = margin + ((cell % cols) + 0.5) * size;
    const y = margin + (Math.floor(cell / cols) + 0.5) * size;
    const corner = 1 - size / 2;
    const targets = pieces.map(
      ({ letter, target, preview }, piece) =>
        `<g data-move="${letter}${name}" data-action="${piece * cells.length + cell}">
           <g class="osotrio-preview">${preview}</g><g class="osotrio-target">${target}</g></g>`,
    );
    return `<g data-cell="${name}" transform="translate(${x} ${y})">
      <rect x="${corner}" y="${corner}" width="${size - 2}" height="${size - 2}" rx="4"/>
      ${targets.join("")}</g>`;
  });
  const viewBox = picture.firstChild.getAttribute("viewBox");
  const holder = make("div", { class: "osotrio-layer", "aria-hidden": "true" });
  holder.innerHTML = `<svg viewBox="${viewBox}">${groups.join("")}</svg>`;
  return holder;
}

function render({ model, el }) {
  const setup = model.get("_setup");
  const view = () => model.get("_view");
  const send = (kind, details = {}) => model.send({ kind, ...details });
  const play = (move) => view().personDue && send("move", { move });

  const status = make("div", { class: "osotrio-status", role: "status" });
  const notice = make("div", { class: "osotrio-notice", role: "alert" });
  const moves = make("div", { class: "osotrio-moves" });
  const spoken = make("div", { class: "osotrio-spoken", "aria-live": "polite" });
  const undo = button("Undo", () => send("undo"));
  const endTurn = button("End turn", () => play(setup.endTurn));
  const file = make("input", { type: "text", value: setup.file, "aria-label": "File to save to" });
  const menus = view().seats.map((_, seat) =>
    make(
      "select",
      { onchange: (event) => send("seat", { seat, choice: event.target.selectedIndex }) },
      ...setup.choices.map((name) => make("option", {}, name)),
    ),
  );
  const row = (...children) => make("div", { class: "osotrio-row" }, ...children);
  const { stage, picture, endings } = frame(model, el, {
    below: [make("div", { class: "osotrio-help" }, setup.help), spoken],
    panel: [
      make("div", {}, status, moves, notice),
      ...menus.map((menu, seat) => {
        const label = make("span", { class: "osotrio-label" }, `player_${seat}`);
        return make("label", { class: "osotrio-row" }, label, menu);
      }),
      row(...(setup.endTurn === null ? [] : [endTurn]), undo, button("New game", () => send("new"))),
      row(file, button("Save", () => send("save", { file: file.value }))),
    ],
  });

  const layer = targetLayer(setup, picture);
  const cells = [...layer.querySelectorAll("[data-cell]")];
  const targets = [...layer.querySelectorAll("[data-action]")];
  let cursor = 0;
  let anchor = null; // The first of two cells that are being connected.
  let timer;

  function mark() {
    cells.forEach((group, cell) => {
      group.classList.toggle("osotrio-cursor", cell === cursor);
      group.classList.toggle("osotrio-anchor", cell === anchor);
    });
  }

  function pickEnd() {
    if (!setup.connects || !view().personDue) return;
    if (anchor !== null && anchor !== cursor) send("connect", { first: anchor, last: cursor });
    anchor = anchor === null ? cursor : null;
  }

  function onClick(event) {
    const group = event.target.closest("[data-cell]");
    if (!group) return;
    cursor = cells.indexOf(group);
    const target = event.target.closest(".osotrio-legal");
    if (target) play(Number(target.dataset.action));
    else pickEnd();
    mark();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toUpperCase();
    const piece = setup.pieces.findIndex(({ letter }) => letter === key);
    if (event.key in ARROWS) {
      const within = (index, count) => Math.min(Math.max(index, 0), count - 1);
      const [down, right] = ARROWS[event.key];
      const row = within(Math.floor(cursor / setup.cols) + down, setup.rows);
      cursor = row * setup.cols + within((cursor % setup.cols) + right, setup.cols);
      spoken.textContent = setup.cells[cursor];
    } else if (piece >= 0) play(piece * cells.length + cursor);
    else if (key === " " || (key === "ENTER" && !event.shiftKey)) pickEnd();
    else if (key === "P" && setup.endTurn !== null) play(setup.endTurn);
    else if (key === "U") send("undo");
    else if (key === "ESCAPE" && anchor !== null) anchor = null;
    else return;
    event.preventDefault();
    event.stopPropagation();
    mark();
  }

  function update(view) {
    status.textContent = view.status;
    notice.textContent = view.notice;
    moves.textContent = view.moves;
    undo.disabled = !view.canUndo;
    endTurn.disabled = !view.canEndTurn;
    menus.forEach((menu, seat) => (menu.selectedIndex = view.seats[seat]));
    for (const target of targets) {
      const isLegal = view.personDue && view.legal[target.dataset.action] === 1;
      target.classList.toggle("osotrio-legal", isLegal);
    }
    anchor = null;
    mark();
    // The page asks for each agent's move, so a chain is seen, and Undo works between its moves.
    clearTimeout(timer);
    const advance = () => send("advance", { serial: view.serial });
    if (view.agentDue) timer = setTimeout(advance, AGENT_PAUSE_MS);
  }

  stage.append(layer);
  stage.tabIndex = 0;
  stage.setAttribute("role", "application");
  stage.setAttribute("aria-label", `Board. ${setup.help}`);
  stage.addEventListener("click", onClick);
  stage.addEventListener("keydown", onKey);
  endings.push(follow(model, "_view", update), () => clearTimeout(timer));
  return () => endings.forEach((end) => end());
}

export default { render };
