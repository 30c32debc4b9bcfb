// The forms: choosing a score or a sound, and asking for a song or for lines.

import { get, post } from "./api.js";
import { EXAMPLES } from "./examples.js";
import { $, element, follow, report, showScore } from "./stage.js";
import { toFile } from "./wav.js";

let recorder, typing, turn = 0;

const score = () => $("score").files[0] ?? new File([$("abc").value], "typed.abc");
const sound = () => $("audio").files[0];
const take = () => ({ prompt: $("prompt").value, seed: $("seed").value });

// Wraps an action so that its errors are shown, and an answer that a later action has overtaken is dropped.
function action(work) {
  return async (event) => {
    event?.preventDefault();
    clearTimeout(typing);
    const mine = ++turn;
    const latest = async (answer) => {
      const value = await answer;
      if (mine !== turn) throw new DOMException("Overtaken", "AbortError");
      return value;
    };
    $("error").textContent = "";
    await work(latest, event).catch(report);
  };
}

function setFile(input, file) {
  const files = new DataTransfer();
  files.items.add(file);
  input.files = files.files;
  input.onchange();
}

const preview = action(async (latest) => showScore(await latest(post("scores", { score: score() }))));

function singing(newWords) {
  return action(async (latest) => {
    const asked = { score: score(), singer: $("singer").value, lyrics_from: newWords && sound(), ...take() };
    const song = await latest(post("songs", asked));
    showScore(await latest(post("scores", { score: asked.score, lyrics: song.new_words })));
    await follow(song);
  });
}

function choose({ abc, prompt }) {
  [$("abc").value, $("prompt").value, $("score").value] = [abc, prompt, ""];
  return preview();
}

async function connect() {
  const { singers } = await get("models");
  $("singer").replaceChildren(new Option("By the words’ language", ""), ...singers.map((name) => new Option(name)));
  $("key-form").hidden = true;
  await preview();
}

async function record() {
  if (recorder) return recorder.stop();
  if (!navigator.mediaDevices) throw new Error("A browser records only on localhost or over HTTPS. Upload a file instead.");
  const plain = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: plain });
  recorder = new MediaRecorder(microphone);
  const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
  recorder.start();
  Object.assign($("record"), { textContent: "Stop", ariaPressed: "true" });
  const { data } = await recorded;
  microphone.getTracks().forEach((track) => track.stop());
  recorder = null;
  Object.assign($("record"), { textContent: "Record", ariaPressed: "false" });
  const buffer = await new OfflineAudioContext(1, 1, 44100).decodeAudioData(await data.arrayBuffer());
  setFile($("audio"), toFile(buffer, "recording.wav"));
}

$("sing-form").onsubmit = singing(false);
$("rewrite").onclick = singing(true);
$("accompany").onclick = action(async (latest) => {
  const song = await latest(post("accompaniments", { vocal: sound(), ...take() }));
  showScore(null, sound().name);
  await follow(song);
});
$("suggest").onclick = action(async (latest) => {
  const { lines } = await latest(post("lyrics", { clip: sound(), whole: "true", seed: $("seed").value }));
  $("ideas").replaceChildren(...lines.map((line) => element("li", line.text)));
});
$("record").onclick = () => record().catch(report);
$("audio").onchange = () => ["accompany", "suggest", "rewrite"].forEach((id) => ($(id).disabled = !sound()));
$("score").onchange = preview;
$("abc").oninput = () => {
  $("score").value = "";
  clearTimeout(typing);
  typing = setTimeout(preview, 600);
};
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", $("key").value.trim());
  connect().catch(report);
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  const [file] = event.type === "drop" ? event.dataTransfer.files : [];
  if (file) setFile($(/\.(wav|flac|ogg|opus|mp3|m4a|aiff?)$/i.test(file.name) ? "audio" : "score"), file);
};

$("examples").append(...Object.entries(EXAMPLES).map(([name, example]) => element("button", name, { type: "button", onclick: () => choose(example) })));
({ abc: $("abc").value, prompt: $("prompt").value } = Object.values(EXAMPLES)[0]);
connect().catch(report);
