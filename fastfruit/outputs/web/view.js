// Two loops: one hears how the run is doing, and one fetches frames, each only when the last is shown.
import { alarmsOf, duration, nameOf } from "./alarms.js";
import { byId, make } from "./elements.js";
import { drawOverlay, fruitAt, middleOf } from "./overlay.js";
import { fruitsOf, showTable } from "./table.js";

const FRAME_INTERVAL_MS = 100, RETRY_MS = 500, TIMEOUT_MS = 15000;
const MOST_DETAIL = 3, QUICK_MS = 200, SLOW_MS = 600; // a frame's time on the link decides the next one's detail
const FAULT_MS = 1000; // that a fault stays up, so that one of a single frame can be noticed
const FINGER_PX = 12;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const queryOf = ({ source, method }) => new URLSearchParams({ source, method });
const link = { status: null, heardAt: Date.now(), endedAt: null, refused: false };
let shown = null, chosen = null, detail = 0, lastFaults = { texts: [], at: 0 };

// The job that the address names, or the nearest to it that this run has.
function ownJob() {
  const asked = new URLSearchParams(location.search), jobs = link.status?.jobs ?? [];
  const likeness = (job) => 2 * (job.source === asked.get("source")) + (job.method === asked.get("method"));
  return [...jobs].sort((a, b) => likeness(b) - likeness(a))[0];
}

async function get(name, query) {
  const response = await fetch(`${name}?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

function showFrame() {
  document.querySelector("main").hidden = !shown;
  if (!shown) return document.querySelectorAll("dd").forEach((figure) => (figure.textContent = "–"));
  document.body.style.setProperty("--aspect", shown.size[0] / shown.size[1]);
  showTable(shown, chosen);
  drawOverlay(shown, chosen);
}

function showAlarms() {
  const { halts, faults, stale } = alarmsOf(link, ownJob(), shown), box = byId("alarms");
  if (faults.length || stale || Date.now() > lastFaults.at + FAULT_MS) lastFaults = { texts: faults, at: Date.now() };
  const alarms = [...halts, ...lastFaults.texts.map((text) => ({ text }))];
  const line = ({ text, calm }) => make("p", { textContent: text, className: calm ? "calm" : "" });
  if (box.textContent !== alarms.map(({ text }) => text).join("")) box.replaceChildren(...alarms.map(line));
  document.body.classList.toggle("stale", stale);
  if (shown) byId("age").textContent = duration(Date.now() - shown.capturedAt);
  document.title = `${alarms.some(({ calm }) => !calm) ? "⚠ " : ""}${byId("name").textContent}`;
}

function startRun() {
  const { jobs } = link.status, own = ownJob();
  shown = chosen = link.endedAt = null;
  byId("name").textContent = nameOf(own);
  byId("jobs").hidden = jobs.length < 2;
  byId("jobs").replaceChildren(
    ...jobs.map((job) => {
      const anchor = make("a", { href: `?${queryOf(job)}`, textContent: nameOf(job) });
      anchor.setAttribute("aria-current", job === own ? "page" : "false");
      return anchor;
    }),
  );
  showFrame();
}

// While the run goes on, the server paces this loop. No timer does, for a hidden page's would sleep.
async function followStatus() {
  for (;;) {
    const run = link.status?.run;
    try {
      const status = await (await get("status.json", `run=${run ?? ""}`)).json();
      Object.assign(link, { status, heardAt: Date.now(), refused: false });
      if (status.run !== run) startRun();
      if (status.ending) link.endedAt ??= Date.now();
      status.jobs.forEach(({ state, alarms }, place) =>
        byId("jobs").children[place].classList.toggle("alarmed", state === "stalled" || alarms.length > 0),
      );
    } catch (error) {
      link.refused ||= !["TimeoutError", "AbortError"].includes(error.name);
    }
    showAlarms();
    if (link.refused || link.status?.ending) await pause(RETRY_MS);
  }
}

async function decoded(id, base64) {
  const image = make("img", { id, alt: byId(id).alt });
  if (!base64) return image;
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  image.src = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
  await image.decode();
  return image;
}

async function fetchFrame(job) {
  const askedAt = Date.now(), askedDetail = detail;
  const have = shown?.detail >= detail ? `${shown.run}-${shown.sequence}` : ""; // a still image sharpens
  const response = await get("frame.json", `${queryOf(job)}&detail=${detail}&shown=${have}`);
  if (response.status === 204) return;
  const frame = await response.json(), tookMs = Date.now() - askedAt;
  detail = Math.max(0, Math.min(detail + (tookMs < QUICK_MS) - Math.floor(tookMs / SLOW_MS), MOST_DETAIL));
  const images = await Promise.all(["color", "depth"].map((id) => decoded(id, frame[id])));
  const isCurrent = frame.run === link.status.run;
  // Nothing waits from here on, so the screen gets the images, the overlay and the table at once.
  for (const image of images) {
    URL.revokeObjectURL((isCurrent ? byId(image.id) : image).src);
    if (isCurrent) byId(image.id).replaceWith(image);
  }
  if (!isCurrent) return;
  byId("side").hidden = !frame.depth;
  // Counted from the request, the age can only be overstated, and the two clocks need not agree.
  const capturedAt = askedAt - Number(response.headers.get("Frame-Age-Ms"));
  shown = { ...frame, fruits: fruitsOf(frame), capturedAt, detail: askedDetail };
  if (chosen?.track_id) chosen = shown.fruits.find((fruit) => fruit.track_id === chosen.track_id);
  else if (chosen) chosen = fruitAt(shown.fruits, middleOf(chosen), 0);
  showAlarms();
  showFrame();
}

async function followFrames() {
  for (;;) {
    const next = pause(FRAME_INTERVAL_MS), job = ownJob();
    if (job && !document.hidden && !link.refused) await fetchFrame(job).catch(() => (detail = 0));
    await next;
  }
}

function choose(fruit) {
  chosen = fruit === chosen ? null : fruit;
  showFrame();
}

function chooseRow({ target, type, key }) {
  if (type === "keydown" && key !== "Enter") return;
  choose(shown.fruits[target.closest("tr").sectionRowIndex]);
  byId("stage").scrollIntoView({ block: "nearest" });
}

for (const type of ["click", "keydown"]) byId("fruits").addEventListener(type, chooseRow);
byId("stage").addEventListener("click", ({ clientX, clientY }) => {
  const { left, top, width } = byId("stage").getBoundingClientRect(), scale = width / shown.size[0];
  choose(fruitAt(shown.fruits, [(clientX - left) / scale, (clientY - top) / scale], FINGER_PX / scale));
});

// The image takes the room that the alarms and the header leave on the first screen.
const above = { "--alarms": byId("alarms"), "--header": document.querySelector("header") };
function fit() {
  for (const name in above) document.body.style.setProperty(name, `${above[name].offsetHeight}px`);
  showFrame();
}
const resized = new ResizeObserver(() => requestAnimationFrame(fit));
for (const element of [...Object.values(above), byId("stage")]) resized.observe(element);

fit();
setInterval(showAlarms, 250);
followStatus();
followFrames();
