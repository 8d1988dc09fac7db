// A frame's figures, its best target, and a row for each fruit.
import { duration } from "./alarms.js";
import { byId, make } from "./elements.js";

const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const metres = (point) => point?.map((value) => value.toFixed(2).replace("-", "−")).join(", ") ?? "–";

function kindOf({ pick, held, unmeasured }) {
  if (pick) return pick.rank === 1 ? "first" : "target";
  return held ? "held" : unmeasured ? "unmeasured" : "measured";
}

// Targets by rank, then measured fruit, then the rest. Without tracking, an id is the fruit's place in its result.
export function fruitsOf({ result, approaches }) {
  const order = (fruit) => fruit.pick?.rank ?? (fruit.unmeasured ? 2e6 : 1e6);
  return result.fruits
    .map((fruit, row) => ({ ...fruit, id: fruit.track_id ?? row + 1, kind: kindOf(fruit), approach: approaches[row] }))
    .sort((a, b) => order(a) - order(b) || a.id - b.id);
}

function pickNotes({ clearance_mm, sd_mm, age_ms }) {
  const notes = `${clearance_mm}\u00a0mm clear, ±${sd_mm.toFixed(0)}\u00a0mm`;
  return age_ms > 0 ? `${notes}; final approach, last seen free ${duration(age_ms)} ago` : notes;
}

// Each cell is its text, then notes in small print.
function cellsOf(fruit, inBase) {
  const { pick, held, diameter_mm, length_mm, temperature_c, blush, hue_deg } = fruit;
  return [
    [`#${fruit.id}`],
    [
      fruit.label,
      temperature_c !== null && `${temperature_c.toFixed(1)} °C`,
      blush !== null && `${percent(blush)}\u00a0red, ${Math.round(hue_deg)}°`,
    ],
    [
      diameter_mm ? `${diameter_mm.toFixed(0)} ± ${fruit.diameter_sd_mm.toFixed(0)}` : "–",
      length_mm && `${length_mm.toFixed(0)} long`,
    ],
    [metres(inBase ? fruit.center_base_m : (fruit.center_m ?? held?.center_m))],
    [
      pick ? `rank ${pick.rank}` : (fruit.no_pick ?? fruit.unmeasured ?? "–"),
      pick && pickNotes(pick),
      held && `held for ${duration(held.age_ms)}`,
    ],
  ];
}

function bestOf(fruits) {
  const [first] = fruits, counts = new Map();
  if (first?.pick) {
    return `Rank 1 is #${first.id}, at ${metres(first.pick.position_m)} m: ${pickNotes(first.pick)}.`;
  }
  for (const { no_pick } of fruits) counts.set(no_pick, (counts.get(no_pick) ?? 0) + 1);
  const [reason, count] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return reason ? `No target. For ${count} of ${fruits.length} fruit: ${reason}.` : "No fruit in this frame.";
}

// The rows stay, and only their content changes, so that a click can span two frames.
function showRows(fruits, chosen, inBase) {
  const body = byId("fruits");
  while (body.rows.length > fruits.length) body.deleteRow(-1);
  fruits.forEach((fruit, place) => {
    const row = body.rows[place] ?? Object.assign(body.insertRow(), { tabIndex: 0 });
    row.className = fruit === chosen ? `${fruit.kind} chosen` : fruit.kind;
    cellsOf(fruit, inBase).forEach(([text, ...notes], column) => {
      const small = (textContent) => make("small", { textContent });
      (row.cells[column] ?? row.insertCell()).replaceChildren(text, ...notes.filter(Boolean).map(small));
    });
  });
}

export function showTable({ result, fruits, picking }, chosen) {
  const inBase = result.base_frame && !result.no_pose;
  byId("latency").textContent = duration(result.age_ms ?? 0);
  byId("dropped").textContent = result.dropped;
  byId("valid").textContent = result.depth_valid === null ? "none" : percent(result.depth_valid);
  byId("count").textContent = fruits.length;
  byId("axes").textContent = `x, y, z in m (${inBase ? result.base_frame : "camera"})`;
  byId("verdict").textContent = picking ? "Target" : "Note";
  Object.assign(byId("best"), { hidden: !picking, textContent: bestOf(fruits) });
  byId("best").className = fruits[0]?.pick ? "first" : "";
  for (const entry of byId("key").querySelectorAll(".first, .target")) entry.hidden = !picking;
  showRows(fruits, chosen, inBase);
}
