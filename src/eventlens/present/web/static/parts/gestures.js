// Drag, pinch, wheel and keys, turned into pans and zooms of a viewport.

const ARROWS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };

export function steer(element, view, moved) {
  const pointers = new Map();
  const on = (name, listener) => element.addEventListener(name, listener, { passive: false });
  const within = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;

  on("pointerdown", (press) => {
    if (press.target.closest("a, button")) return;
    element.setPointerCapture(press.pointerId);
    pointers.set(press.pointerId, within(press));
  });
  on("pointermove", (move) => {
    const [before, now] = [pointers.get(move.pointerId), within(move)];
    if (!before) return;
    const other = [...pointers.values()].find((pointer) => pointer !== before);
    if (other) view.zoom(distance(now, other) / distance(before, other), other);
    else view.pan(before[0] - now[0], before[1] - now[1]);
    pointers.set(move.pointerId, now);
    moved();
  });
  on("lostpointercapture", ({ pointerId }) => pointers.delete(pointerId));
  on("dblclick", (click) => {
    if (click.target.closest("a, button")) return;
    view.zoom(2, within(click));
    moved();
  });
  on("wheel", (wheel) => {
    // Until the map is in use, the wheel scrolls the page past it.
    if (!wheel.ctrlKey && !element.matches(":focus-within")) return;
    wheel.preventDefault();
    view.zoom(2 ** (-wheel.deltaY / 200), within(wheel));
    moved();
  });
  on("keydown", (press) => {
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    if (ARROWS[press.key]) view.pan(...ARROWS[press.key]);
    else if (ZOOMS[press.key]) view.zoom(ZOOMS[press.key]);
    else return;
    press.preventDefault();
    moved();
  });
}
