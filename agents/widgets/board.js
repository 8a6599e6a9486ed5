// The clickable board. It follows position.js.

const AGENT_PAUSE_MS = 350;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** A transparent layer over the picture, with a group for each cell and a target for each piece.
 * A badge need not lie within its piece's target, so it is one too, in front of the others. */
function targetLayer(setup, picture) {
  const { margin, size, cols, cells, pieces } = setup;
  const groups = cells.map((name, cell) => {
    const x = margin + ((cell % cols) + 0.5) * size;
    const y = margin + (Math.floor(cell / cols) + 0.5) * size;
    const corner = 1 - size / 2;
    const target = (piece, attribute, shape) =>
      `<g ${attribute}="${piece.letter}${name}"
          data-action="${pieces.indexOf(piece) * cells.length + cell}">
         <g class="osotrio-preview">${piece.preview}</g><g class="osotrio-target">${shape}</g></g>`;
    return `<g data-cell="${name}" transform="translate(${x} ${y})">
      <rect x="${corner}" y="${corner}" width="${size - 2}" height="${size - 2}" rx="4"/>
      ${pieces.map((piece) => target(piece, "data-move", piece.target)).join("")}
      ${pieces.map((piece) => target(piece, "data-badge", piece.badge)).join("")}</g>`;
  });
  const viewBox = picture.firstChild.getAttribute("viewBox");
  const holder = make("div", { class: "osotrio-layer", "aria-hidden": "true" });
  holder.innerHTML = `<svg viewBox="${viewBox}">${groups.join("")}</svg>`;
  return holder;
}

function render({ model, el }) {
  const setup = model.get("_setup");
  const view = () => model.get("_view");
  const { root, main, stage, picture, header, status, link, endings } = frame(model, el);
  const { send } = link;
  const play = (move) => view().personDue && send("move", { move });
  // A button that its own press disables would drop the focus, so it goes back to the board.
  const command = (label, action) =>
    button(label, () => {
      action();
      stage.focus({ preventScroll: true });
    });

  const moves = make("div", { class: "osotrio-moves" });
  const prompt = make("div", { class: "osotrio-prompt", "aria-live": "polite" });
  const spoken = make("div", { class: "osotrio-spoken", "aria-live": "polite" });
  const undo = command("Undo", () => send("undo"));
  const endTurn = command("End turn", () => play(setup.endTurn));
  const goOn = command("Go on", () => send("go on"));
  const newGame = command("New game", () => send("new"));
  const save = () => send("save", { file: file.value });
  const file = make("input", {
    type: "text",
    value: setup.file,
    "aria-label": "File to save to",
    onkeydown: (event) => event.key === "Enter" && !isNotebookKey(event) && save(),
  });
  const menus = view().seats.map((_, seat) =>
    make(
      "select",
      { onchange: (event) => send("seat", { seat, choice: event.target.selectedIndex }) },
      ...setup.choices.map((name) => make("option", {}, name)),
    ),
  );
  const row = (...children) => make("div", { class: "osotrio-row" }, ...children);
  main.append(make("div", { class: "osotrio-help" }, setup.help), spoken);
  status.after(moves);
  header.append(prompt);
  header.after(
    ...menus.map((menu, seat) => {
      const label = make("span", { class: "osotrio-label" }, `player_${seat}`);
      return make("label", { class: "osotrio-row" }, label, menu);
    }),
    row(...(setup.endTurn === null ? [] : [endTurn]), undo, newGame, goOn),
    row(file, button("Save", save)),
  );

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
    if (!view().personDue || !view().ends.includes(cursor)) return;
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
    if (isNotebookKey(event)) return;
    const key = event.key.toUpperCase();
    const isOnButton = event.target.matches("button");
    if (isOnButton ? key === " " || key === "ENTER" : event.target !== stage) return;
    const piece = setup.pieces.findIndex(({ letter }) => letter === key);
    if (event.key in ARROWS) {
      const within = (index, count) => Math.min(Math.max(index, 0), count - 1);
      const [down, right] = ARROWS[event.key];
      const row = within(Math.floor(cursor / setup.cols) + down, setup.rows);
      cursor = row * setup.cols + within((cursor % setup.cols) + right, setup.cols);
      spoken.textContent = setup.cells[cursor];
      cells[cursor].scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (piece >= 0) play(piece * cells.length + cursor);
    else if (key === " " || key === "ENTER") pickEnd();
    else if (key === "P" && setup.endTurn !== null) play(setup.endTurn);
    else if (key === "U") send("undo");
    else if (key === "ESCAPE" && anchor !== null) anchor = null;
    else return;
    event.preventDefault();
    event.stopPropagation();
    stage.focus({ preventScroll: true });
    mark();
  }

  function update(view) {
    prompt.textContent = view.prompt;
    moves.textContent = view.moves;
    undo.disabled = !view.canUndo;
    endTurn.disabled = !view.canEndTurn;
    endTurn.classList.toggle("osotrio-due", view.canEndTurn);
    goOn.hidden = !view.canGoOn;
    menus.forEach((menu, seat) => (menu.selectedIndex = view.seats[seat]));
    const badges = new Set(view.badges);
    for (const target of targets) {
      const action = Number(target.dataset.action);
      const isShown = "move" in target.dataset || badges.has(action);
      target.classList.toggle("osotrio-legal", isShown && view.personDue && view.legal[action] === 1);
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
  root.addEventListener("keydown", onKey);
  endings.push(follow(model, "_view", update), () => clearTimeout(timer));
  return () => endings.forEach((end) => end());
}

export default { render };
