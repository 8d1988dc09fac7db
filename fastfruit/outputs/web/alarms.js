// Says whether the page is live, and if not, why and since when. Times are those of Date.now().
const ANSWER_MS = 3000; // the server answers several times a second
const LINK_MS = 500; // that a frame may spend on its way, beyond its job's patience

export const nameOf = (job) => `${job.source} (${job.method})`;

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 10000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 120000 ? `${Math.round(ms / 1000)} s` : `${Math.round(ms / 60000)} min`;
}

// In whole seconds, since a screen reader repeats an alarm whenever it changes.
function moment(time) {
  const ms = Date.now() - time;
  return `${new Date(time).toLocaleTimeString()} (${ms < 10000 ? `${Math.round(ms / 1000)} s` : duration(ms)} ago)`;
}

function ofRun({ status, heardAt, endedAt, refused }) {
  const ending = status?.ending, at = moment(endedAt ?? heardAt);
  if (ending?.state === "ended") return { calm: true, text: `The run ended at ${at}: all frames are done.` };
  if (ending?.state === "stopped") return { calm: true, text: `The run was stopped at ${at}.` };
  if (ending) return { text: `The run failed at ${at}: ${ending.cause}` };
  if (refused) return { text: `fastfruit went away at ${at}. It crashed or was killed, or the link broke.` };
  if (Date.now() - heardAt > ANSWER_MS) {
    return { text: `fastfruit has not answered since ${at}. It hangs, or the link is down or too slow.` };
  }
}

function ofJob(job, heardAt) {
  const since = moment(heardAt - job.silent_ms);
  if (job.state === "starting") return { calm: true, text: `${nameOf(job)}: waiting for the first frame.` };
  if (job.state === "ended") return { calm: true, text: `${nameOf(job)} ended at ${since}: ${job.cause}.` };
  if (job.state === "stalled") return { text: `${nameOf(job)} has given no result since ${since}: ${job.cause}.` };
}

function ofLink(job, shown) {
  if (!shown) return { calm: true, text: "Loading the image." };
  if (Date.now() - shown.capturedAt - shown.result.age_ms > job.patience_ms + LINK_MS) {
    return { text: `The link is too slow. This frame is from ${moment(shown.capturedAt)}.` };
  }
}

// `halts` say why something is not live, and `faults` what is wrong in the frames that are.
export function alarmsOf(link, own, shown) {
  const run = ofRun(link);
  if (run || !own) return { halts: run ? [run] : [], faults: [], stale: true };
  const { jobs } = link.status;
  const halt = ofJob(own, link.heardAt) ?? ofLink(own, shown);
  const others = jobs.filter((job) => job !== own).map((job) => ofJob(job, link.heardAt));
  const faults = jobs
    .filter((job) => job.state === "running")
    .flatMap((job) =>
      (job === own && !halt ? shown : job).alarms.map((text) =>
        jobs.length > 1 ? `${job.source}: ${text}` : text[0].toUpperCase() + text.slice(1),
      ),
    );
  return { halts: [halt, ...others].filter(Boolean), faults: [...new Set(faults)], stale: Boolean(halt) };
}
