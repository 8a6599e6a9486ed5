// The replay view. It follows position.js.

function render({ model, el }) {
  const { length, seating, mistakes, coverage } = model.get("_setup");
  const { main, header, link, endings } = frame(model, el);
  const go = (number) => link.set("move", Math.min(Math.max(number, 0), length));
  const step = (by) => () => go(model.get("move") + by);

  const slider = make("input", {
    type: "range",
    max: length,
    "aria-label": "Move",
    oninput: () => go(slider.valueAsNumber),
  });
  const ticks = mistakes.map(({ number, mark, caption }) => {
    const style = `left: ${(100 * number) / length}%`;
    return make("span", { style, title: caption, "data-mark": mark, onclick: () => go(number) });
  });
  const track = make("div", {}, slider, make("div", { class: "osotrio-ticks" }, ...ticks));
  const list = mistakes.map(({ number, caption }) => button(caption, () => go(number)));

  main.append(
    make("div", { class: "osotrio-slider" }, button("Back", step(-1)), track, button("Next", step(1))),
  );
  header.after(
    make("div", {}, ...seating.map((line) => make("div", {}, line))),
    make("div", { class: "osotrio-mistakes" }, ...(list.length ? list : ["No mistakes found."])),
    make("div", { class: "osotrio-help" }, coverage),
  );
  const showMove = () => (slider.value = model.get("move"));
  endings.push(follow(model, "move", showMove), follow(model, "_view", showMove));
  return () => endings.forEach((end) => end());
}

export default { render };
