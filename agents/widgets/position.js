// What both widgets share. Python escapes the SVG; all other text goes in as text nodes.

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  // JupyterLab would take our keys for its shortcuts. It looks for this on the focused element.
  element.setAttribute("data-lm-suppress-shortcuts", "true");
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

function set(model, name, value) {
  model.set(name, value);
  model.save_changes();
}

/** Calls `update` now and at each change, and returns the function that ends this. */
function follow(model, name, update) {
  const listener = () => update(model.get(name));
  model.on(`change:${name}`, listener);
  listener();
  return () => model.off(`change:${name}`, listener);
}

/** Puts the picture beside a panel that ends with the overlay's switch and its advice. */
function frame(model, el, { below = [], panel = [] }) {
  const picture = make("div", { class: "osotrio-picture" });
  const stage = make("div", { class: "osotrio-stage" }, picture);
  const advice = make("div", { class: "osotrio-advice" });
  const switches = ["off", "agent", "solver"].map((name) =>
    button(name, () => set(model, "overlay", name)),
  );
  const overlay = make(
    "div",
    { class: "osotrio-row", role: "group", "aria-label": "Overlay" },
    make("span", { class: "osotrio-label" }, "overlay"),
    ...switches,
  );
  el.append(
    make(
      "div",
      { class: "osotrio mathjax_ignore" },
      make("div", { class: "osotrio-main" }, stage, ...below),
      make("div", { class: "osotrio-panel" }, ...panel, overlay, advice),
    ),
  );
  const endings = [
    follow(model, "overlay", (chosen) => {
      for (const each of switches) each.setAttribute("aria-pressed", each.textContent === chosen);
    }),
    follow(model, "_view", (view) => {
      picture.innerHTML = view.svg;
      advice.replaceChildren(...view.advice.map((line) => make("div", {}, line)));
    }),
  ];
  return { stage, picture, endings };
}
