// What both widgets share. Python escapes the SVG; all other text goes in as text nodes.

const PATIENCE_MS = 2500;
const NO_ANSWER = "Waiting for the kernel. If it is running a cell, this goes on after that.";
const NO_KERNEL = "The kernel was restarted or lost. Run this cell again, and those that it needs.";

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

function button(label, onclick) {
  return make("button", { type: "button", onclick }, label);
}

function isNotebookKey({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  return ctrlKey || metaKey || altKey || (shiftKey && key === "Enter");
}

/** Keeps plain keys from JupyterLab, to which M or X means to change or cut the cell.
 * It looks for this attribute on the focused element. Returns the function that ends this. */
function claimKeys(root) {
  function claim(event) {
    if (!root.contains(event.target)) return;
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !isNotebookKey(event));
  }
  window.addEventListener("keydown", claim, true);
  return () => window.removeEventListener("keydown", claim, true);
}

/** Calls `update` now and at each change, and returns the function that ends this. */
function follow(model, name, update) {
  const listener = () => update(model.get(name));
  model.on(`change:${name}`, listener);
  listener();
  return () => model.off(`change:${name}`, listener);
}

/** The page's link to Python. While it waits, `show` is told why, and nothing can be sent. */
function connect(model, show) {
  let reason = "";
  let timer;
  function wait(text) {
    clearTimeout(timer);
    timer = undefined;
    show((reason = text));
  }
  function ask(request) {
    if (reason) return false;
    if (!model.get("_view").agentDue) timer ??= setTimeout(wait, PATIENCE_MS, NO_ANSWER);
    try {
      request();
    } catch {
      wait(NO_KERNEL); // JupyterLab tells no widget that its kernel was shut down.
    }
    return true;
  }
  function onLinkChange() {
    wait(NO_KERNEL);
    try {
      model.send({ kind: "show" }); // If the kernel is still there, its answer ends the wait.
    } catch {}
  }
  model.on("comm_live_update", onLinkChange);
  const unfollow = follow(model, "_view", (view) => wait(view.busy));
  return {
    send: (kind, details) =>
      ask(() => model.send({ kind, waits: model.get("_view").waits, ...details })),
    set(name, value) {
      if (model.get(name) === value) return false;
      return ask(() => {
        model.set(name, value);
        model.save_changes();
      });
    },
    end() {
      unfollow();
      model.off("comm_live_update", onLinkChange);
      clearTimeout(timer);
    },
  };
}

/** Puts the picture beside a panel with a status, the overlay's switch and its advice. */
function frame(model, el) {
  const picture = make("div", { class: "osotrio-picture" });
  const stage = make("div", { class: "osotrio-stage" }, picture);
  const status = make("div", { class: "osotrio-status", role: "status" });
  const notice = make("div", { class: "osotrio-notice", role: "alert" });
  const advice = make("div", { class: "osotrio-advice" });
  const switches = ["off", "agent", "solver"].map((name) =>
    button(name, () => link.set("overlay", name)),
  );
  const overlay = make(
    "div",
    { class: "osotrio-row", role: "group", "aria-label": "Overlay" },
    make("span", { class: "osotrio-label" }, "overlay"),
    ...switches,
  );
  const main = make("div", { class: "osotrio-main" }, stage);
  const header = make("div", {}, status, notice);
  const panel = make("div", { class: "osotrio-panel" }, header, overlay, advice);
  const root = make("div", { class: "osotrio mathjax_ignore" }, main, panel);
  el.append(root);
  const link = connect(model, (reason) => {
    const view = model.get("_view");
    root.setAttribute("aria-busy", reason !== "");
    status.textContent = reason === NO_KERNEL ? "No kernel" : view.status;
    notice.textContent = reason || view.notice;
  });
  const endings = [
    link.end,
    claimKeys(root),
    follow(model, "overlay", (chosen) => {
      for (const each of switches) each.setAttribute("aria-pressed", each.textContent === chosen);
    }),
    follow(model, "_view", (view) => {
      picture.innerHTML = view.svg;
      advice.replaceChildren(...view.advice.map((line) => make("div", {}, line)));
    }),
  ];
  return { root, main, stage, picture, header, status, link, endings };
}
