// Asks for the next frame only when the last one is shown, and for none while the page is hidden.
const INTERVAL_MS = 100, STALE_MS = 1500;
const byId = (id) => document.getElementById(id);

async function get(name) {
  const response = await fetch(`${name}?job=${encodeURIComponent(byId("job").value)}`, { signal: AbortSignal.timeout(3000) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function showPicture(kind) {
  const image = byId(kind), old = image.src;
  image.src = URL.createObjectURL(await (await get(`${kind}.jpg`)).blob());
  URL.revokeObjectURL(old);
}

function row(fruit) {
  const place = fruit.center_base_m ?? fruit.center_m ?? fruit.held?.center_m;
  const verdict = fruit.held ? `held for ${Math.round(fruit.held.age_ms)} ms`
    : fruit.pick ? `rank ${fruit.pick.rank}, ${fruit.pick.clearance_mm} mm clear`
    : fruit.no_pick ?? fruit.unmeasured ?? "–";
  const line = document.createElement("tr");
  line.className = fruit.held ? "held" : fruit.pick ? "target" : "";
  for (const text of [
    fruit.track_id ?? "–",
    fruit.label,
    fruit.diameter_mm ? `${fruit.diameter_mm.toFixed(0)} ± ${fruit.diameter_sd_mm.toFixed(0)}` : "–",
    place ? place.map((value) => value.toFixed(2)).join("  ") : "–",
    verdict,
  ]) line.insertCell().textContent = text;
  return line;
}

function showAlarm(text, stale) {
  byId("alarm").textContent = text;
  byId("alarm").hidden = !text;
  document.body.classList.toggle("stale", stale);
}

function show({ jobs, result, silent_ms }) {
  const menu = byId("job");
  for (const job of jobs.slice(menu.length)) menu.add(new Option(job, job));
  if (!result) return showAlarm("Waiting for the first frame.", true);
  const stale = silent_ms > STALE_MS, blind = result.depth_valid !== null && result.depth_valid < 0.05;
  showAlarm(stale ? `No frame for ${Math.round(silent_ms / 1000)} s.`
    : blind ? "The camera is blind in depth." : result.no_pose ? `No pose: ${result.no_pose}.` : "", stale);
  byId("age").textContent = `${Math.round(result.age_ms ?? 0)} ms`;
  byId("dropped").textContent = result.dropped;
  byId("valid").textContent = result.depth_valid === null ? "none" : `${Math.round(100 * result.depth_valid)}%`;
  byId("count").textContent = result.fruits.length;
  byId("frame").textContent = `x, y, z in m (${result.base_frame && !result.no_pose ? result.base_frame : "camera"})`;
  byId("side").hidden = result.depth_valid === null;
  const order = (fruit) => fruit.pick?.rank ?? 1e6 + (fruit.track_id ?? 0);
  byId("fruits").replaceChildren(...result.fruits.sort((a, b) => order(a) - order(b)).map(row));
}

async function refresh() {
  try {
    if (!document.hidden) {
      const state = await (await get("state.json")).json();
      show(state);
      if (state.result) await Promise.all(["color", "depth"].map(showPicture));
    }
  } catch {
    showAlarm("fastfruit does not answer. This is the last frame that it sent.", true);
  }
  setTimeout(refresh, INTERVAL_MS);
}

refresh();
