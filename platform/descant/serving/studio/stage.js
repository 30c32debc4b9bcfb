// The song that is being made or played: its status, roll, lyrics, player and downloads.

import { get, request } from "./api.js";
import { Player } from "./player.js";
import { drawRoll } from "./roll.js";
import { readStereo } from "./wav.js";

export const $ = (id) => document.getElementById(id);
export const element = (kind, textContent, more) => Object.assign(document.createElement(kind), { textContent }, more);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const pressed = (id) => $(id).getAttribute("aria-pressed") === "true";

let song, player, listening, showTime, starts = [], shown;

export function report(error) {
  if (error.name === "AbortError") return;
  if (error.status === 401) {
    $("key-form").hidden = false;
    $("key").focus();
  }
  $("error").textContent = error.message;
}

export function showScore(score, title = score.title) {
  clear();
  $("title").textContent = title || "Untitled";
  $("roll-view").hidden = !score;
  showTime = score ? drawRoll($("roll"), score) : null;
  $("notices").replaceChildren(...(score?.notices ?? []).map((text) => element("li", text)));
}

function clear() {
  listening?.abort();
  player?.context.close();
  if (song && ["queued", "running"].includes(song.status)) request(`songs/${song.id}`, { method: "DELETE" }).catch(report);
  song = player = shown = null;
  $("player").disabled = $("cancel").hidden = true;
  $("status").textContent = $("error").textContent = "";
  for (const id of ["lyrics", "downloads"]) $(id).replaceChildren();
}

export async function follow(accepted) {
  song = accepted;
  const { signal } = (listening = new AbortController());
  const lines = [...(song.lyrics ?? "").matchAll(/^\[(\d+):([\d.]+)\](.*)$/gm)];
  starts = lines.map((line) => 60 * line[1] + Number(line[2]));
  $("lyrics").replaceChildren(...lines.map((line) => element("li", line[3])));
  $("notices").replaceChildren(...song.notices.map((text) => element("li", text)));
  $("seek").max = song.duration_s;
  $("stage").scrollIntoView({ block: "nearest" });
  // The status gives the better reason when a song fails or is cancelled.
  const hearing = listen(song.id, signal).catch((error) => error);
  await watch(signal);
  if (song.status === "done" && (await hearing)) throw await hearing;
}

async function listen(id, signal) {
  for await (const [rate, channels] of readStereo(await request(`songs/${id}/stream?stems=true`, { signal }))) {
    if (!player) {
      player = new Player(rate);
      $("player").disabled = false;
      setGains();
      player.play();
    }
    player.add(channels);
  }
}

async function watch(signal) {
  for (;;) {
    const active = ["queued", "running"].includes(song.status);
    const words = { queued: "Waiting", running: `Making: ${Math.round(100 * song.progress)}%`, done: "Done", failed: "Failed" };
    $("status").textContent = words[song.status] ?? "Cancelled";
    $("cancel").hidden = !active;
    if (!active) break;
    await new Promise((resolve) => setTimeout(resolve, 400));
    signal.throwIfAborted();
    song = await get(`songs/${song.id}`, { signal });
  }
  if (song.status === "failed") throw new Error(song.error);
  $("downloads").replaceChildren(...song.files.map((name) => element("button", `↓ ${name}`, { onclick: () => save(name).catch(report) })));
}

async function save(name) {
  const href = URL.createObjectURL(await (await request(`songs/${song.id}/${name}`)).blob());
  element("a", "", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function setGains() {
  const balance = Number($("balance").value);
  [["mute-vocal", 1 - balance], ["mute-band", 1 + balance]].forEach(([id, level], side) => {
    if (player) player.gains[side].value = pressed(id) ? 0 : Math.min(1, level);
  });
}

function draw() {
  requestAnimationFrame(draw);
  if (!player) return;
  if (player.playing && player.position >= song.duration_s - 1e-3) player.pause(0);
  $("play").textContent = player.playing ? "Pause" : "Play";
  if (player.position === shown) return;
  $("seek").value = shown = player.position;
  $("clock").textContent = `${clock(shown)} / ${clock(song.duration_s)}`;
  showTime?.(shown);
  const now = starts.findLastIndex((start) => start <= shown + 0.1), list = $("lyrics");
  [...list.children].forEach((line, at) => {
    if (at === now && !line.ariaCurrent) list.scrollTop = line.offsetTop - list.clientHeight / 3;
    line.ariaCurrent = at === now ? "true" : null;
  });
}

$("play").onclick = () => (player.playing ? player.pause() : player.play());
$("seek").oninput = () => player[player.playing ? "play" : "pause"](Number($("seek").value));
$("seek").onkeydown = (event) => {
  const step = { ArrowLeft: -2, ArrowRight: 2 }[event.key];
  if (!step) return;
  event.preventDefault();
  $("seek").value = player.position + step;
  $("seek").oninput();
};
$("balance").oninput = setGains;
$("cancel").onclick = () => request(`songs/${song.id}`, { method: "DELETE" }).catch(report);
for (const id of ["mute-vocal", "mute-band"]) {
  $(id).onclick = () => {
    $(id).setAttribute("aria-pressed", !pressed(id));
    setGains();
  };
}
draw();
