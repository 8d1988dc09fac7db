// Draws the fruit over the image. Lines and labels keep their size on any screen.
import { byId, make } from "./elements.js";

const LABEL = { characterPx: 7.3, paddingPx: 6, heightPx: 15, gapPx: 3 }; // as in the style sheet
const ARROW_PX = 10;

function svg(name, className, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  element.setAttribute("class", className);
  element.append(...children);
  return element;
}

// A dark line under each bright one keeps it clear of leaves and sky.
function stroke(className, d) {
  const paths = [svg("path", "halo"), svg("path", "")];
  for (const path of paths) path.setAttribute("d", d);
  return svg("g", className, paths);
}

const loop = (points) => `M${points.join("L")}Z`;
const dots = (points) => stroke("dots", points.map((point) => `M${point}h0.01`).join(""));
const classesOf = (fruit, chosen) => (fruit === chosen ? `${fruit.kind} chosen` : fruit.kind);

// Seen head on, an approach has no length, and the gripper's rim shows it alone.
function approach({ start, end, rim, fingers }, scale) {
  const [x, y] = end, turn = Math.atan2(start[1] - y, start[0] - x), barb = ARROW_PX / scale;
  const barbs = [-0.5, 0.5].map((side) => [x + barb * Math.cos(turn + side), y + barb * Math.sin(turn + side)]);
  const isSeen = Math.hypot(start[0] - x, start[1] - y) > barb;
  const arrow = isSeen ? `M${start}L${end}M${barbs[0]}L${end}L${barbs[1]}` : "";
  return [stroke("approach", loop(rim) + arrow), dots(isSeen ? fingers : [...fingers, end])];
}

function boundsOf({ outline }, scale = 1) {
  const xs = outline.map(([x]) => x * scale), ys = outline.map(([, y]) => y * scale);
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

const isClear = ([left, top, right, bottom], boxes) =>
  !boxes.some(([x0, y0, x1, y1]) => left < x1 && right > x0 && top < y1 && bottom > y0);

// Above a box, below it and to each side, within the image.
function placesBeside([left, top, right, bottom], width, height, room) {
  const x = (left + right - width) / 2, y = (top + bottom - height) / 2, gap = LABEL.gapPx;
  return [[x, top - height - gap], [x, bottom + gap], [right + gap, y], [left - width - gap, y]]
    .map(([x, y]) => [Math.max(0, Math.min(x, room[0] - width)), Math.max(0, Math.min(y, room[1] - height))])
    .map(([x, y]) => [x, y, x + width, y + height]);
}

// A label never covers an earlier one, and is left out if it must. The leading fruit stay in sight too.
function labelsOf(fruits, leading, chosen, size, scale) {
  const boxes = fruits.map((fruit) => boundsOf(fruit, scale)), room = size.map((pixels) => pixels * scale), taken = [];
  return fruits.flatMap((fruit, index) => {
    if (index === leading) taken.push(...boxes.slice(0, leading));
    const text = fruit.pick ? `rank ${fruit.pick.rank} #${fruit.id}` : `#${fruit.id}`;
    const width = LABEL.characterPx * text.length + LABEL.paddingPx;
    const free = placesBeside(boxes[index], width, LABEL.heightPx, room).filter((place) => isClear(place, taken));
    const place = free.find((place) => isClear(place, boxes)) ?? free[0];
    if (!place) return [];
    taken.push(place);
    const label = make("span", { className: classesOf(fruit, chosen), textContent: text });
    Object.assign(label.style, { left: `${place[0]}px`, top: `${place[1]}px` });
    return [label];
  });
}

export function drawOverlay({ size, fruits }, chosen) {
  const overlay = byId("overlay"), scale = overlay.clientWidth / size[0];
  const leading = [...new Set([chosen, fruits.find((fruit) => fruit.kind === "first")])].filter(Boolean);
  const ordered = [...new Set([...leading, ...fruits])];
  const keypoints = fruits.flatMap((fruit) => Object.values(fruit.keypoints ?? {}).filter(Boolean));
  overlay.setAttribute("viewBox", `-0.5 -0.5 ${size.join(" ")}`); // whole numbers are pixel centres
  overlay.replaceChildren(
    ...ordered.map((fruit) => stroke(classesOf(fruit, chosen), loop(fruit.outline))).reverse(),
    dots(keypoints.map((point) => point.pixel)),
    ...leading.flatMap((fruit) => (fruit.approach ? approach(fruit.approach, scale) : [])),
  );
  byId("labels").replaceChildren(...labelsOf(ordered, leading.length, chosen, size, scale));
}

export function middleOf(fruit) {
  const [left, top, right, bottom] = boundsOf(fruit);
  return [(left + right) / 2, (top + bottom) / 2];
}

// The fruit whose middle is nearest to a pixel, among those that lie within `slack` pixels of it.
export function fruitAt(fruits, [x, y], slack) {
  const gap = (fruit) => Math.hypot(...middleOf(fruit).map((value, axis) => value - [x, y][axis]));
  const near = fruits.filter((fruit) => {
    const [left, top, right, bottom] = boundsOf(fruit);
    return x > left - slack && x < right + slack && y > top - slack && y < bottom + slack;
  });
  return near.sort((a, b) => gap(a) - gap(b))[0];
}
