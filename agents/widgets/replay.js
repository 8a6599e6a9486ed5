// The replay view. It follows position.js.

function render({ model, el }) {
  const { length, seating, mistakes, coverage } = model.get("_setup");
  const { main, header, link, endings } = frame(model, el);
  let wanted = null; // Where the slider was dropped, until Python has been told.
  let isAsking = false;

  /** Python gets one position at a time, so a drag waits for no overlay along its way. */
  function catchUp() {
    if (wanted !== null && !isAsking) isAsking = link.set("move", wanted);
    if (wanted === model.get("move")) wanted = null;
    slider.value = wanted ?? model.get("move");
  }
  function go(number) {
    wanted = Math.min(Math.max(number, 0), length);
    catchUp();
  }
  const step = (by) => () => go(slider.valueAsNumber + by);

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
  endings.push(
    follow(model, "_view", (view) => {
      isAsking = view.busy !== "";
      catchUp();
    }),
  );
  return () => endings.forEach((end) => end());
}

export default { render };
