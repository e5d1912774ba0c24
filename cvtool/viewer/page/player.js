// Plays a question's clips on one clock.

import { h } from "./dom.js";

const USUAL_FPS = 25;
// In seconds. A clip this far from the first is moved to it, and a nearer one is eased towards it.
const MOST_DRIFT = 0.25;

// Kept from one question to the next.
const wanted = { playing: true, rate: 1 };

export function playInStep(all, fps = USUAL_FPS) {
  const usable = () => all.filter((video) => !video.error);
  const isReady = () => usable().length > 0 && usable().every((video) => video.readyState >= 2 && !video.seeking);
  const seek = (time) => {
    for (const video of usable()) video.currentTime = time;
  };
  const hold = (time) => {
    wanted.playing = false;
    for (const video of all) video.pause();
    seek(time);
  };
  // To the middle of a frame, so that rounding cannot show its neighbour.
  const stepBy = (frames) => () => {
    const [lead] = usable();
    if (!lead?.duration) return;
    const frame = Math.floor(lead.currentTime * fps) + frames;
    hold((Math.min(Math.max(frame, 0), Math.round(lead.duration * fps) - 1) + 0.5) / fps);
  };
  const toggle = () => (wanted.playing ? hold(usable()[0]?.currentTime ?? 0) : (wanted.playing = true));
  const button = h("button", { id: "play", type: "button", click: toggle });
  const scrub = ({ target }) => hold(target.valueAsNumber * (usable()[0]?.duration || 0));
  const slider = h("input", { id: "time", type: "range", "aria-label": "Time", min: 0, max: 1, step: "any", value: 0, input: scrub });
  const clock = h("span", { class: "clock" });
  const speed = h("select", { "aria-label": "Speed", change: ({ target }) => (wanted.rate = +target.value) },
    [0.25, 0.5, 1, 2].map((rate) => h("option", { value: rate, selected: rate === wanted.rate }, `${rate}×`)));

  function tick() {
    request = requestAnimationFrame(tick);
    const action = wanted.playing ? "Pause" : "Play";
    if (button.textContent !== action) button.textContent = action;
    if (!isReady()) {
      // One that waits for data makes all wait.
      for (const video of all) video.pause();
      return;
    }
    const [lead] = usable();
    slider.value = lead.currentTime / lead.duration;
    clock.textContent = `${lead.currentTime.toFixed(2)} / ${lead.duration.toFixed(2)} s`;
    if (!wanted.playing) return;
    const lags = usable().map((video) => (video.ended ? 0 : lead.currentTime - video.currentTime));
    if (lead.ended) seek(0);
    else if (lags.some((lag) => Math.abs(lag) > MOST_DRIFT)) seek(lead.currentTime);
    else usable().forEach((video, index) => keepUp(video, lags[index]));
  }

  let request = requestAnimationFrame(tick);
  return {
    controls: h("div", { class: "controls" }, button,
      h("button", { id: "back", type: "button", click: stepBy(-1) }, "− frame"),
      h("button", { id: "forward", type: "button", click: stepBy(1) }, "+ frame"), slider, clock, speed),
    stop() {
      cancelAnimationFrame(request);
      for (const video of all) {
        video.removeAttribute("src");
        video.load();
      }
    },
  };
}

function keepUp(video, lag) {
  const rate = wanted.rate * (Math.abs(lag) < 0.02 ? 1 : 1 + Math.sign(lag) / 5);
  if (video.playbackRate !== rate) video.playbackRate = rate;
  // A pause may interrupt the start, and the next tick starts it again.
  if (video.paused && !video.ended) video.play().catch(() => {});
}
