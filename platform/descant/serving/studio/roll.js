// The piano roll.

const HEIGHT = 260, MARGIN = 16;

function shape(kind, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", kind);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Returns a function that shows a time.
export function drawRoll(svg, { notes, beats, duration_s }) {
  const pitches = notes.map((note) => note.midi), highest = Math.max(...pitches);
  const row = Math.min(18, (HEIGHT - 60) / (highest - Math.min(...pitches) + 1));
  const usual = notes.map((note) => note.duration_s).sort((a, b) => a - b)[notes.length >> 1];
  const scale = Math.min(200, 46 / usual), x = (seconds) => MARGIN + seconds * scale;
  const y = (midi) => HEIGHT / 2 + row * ((highest + Math.min(...pitches)) / 2 - midi);
  const bars = beats.filter((beat) => beat.index === 0);
  const blocks = notes.map((note) =>
    shape("rect", { x: x(note.start_s), y: y(note.midi), width: Math.max(2, note.duration_s * scale - 2), height: row, rx: 4 }));
  const playhead = shape("line", { class: "playhead", y2: HEIGHT, transform: `translate(${MARGIN})` });
  svg.setAttribute("width", x(duration_s) + MARGIN);
  svg.replaceChildren(
    ...bars.map((bar) => shape("line", { x1: x(bar.start_s), x2: x(bar.start_s), y2: HEIGHT })),
    ...blocks,
    ...notes.map((note) => shape("text", { x: x(note.start_s) + 2, y: y(note.midi) - 4 }, note.lyric + (note.continues ? "-" : ""))),
    playhead,
  );
  return (seconds) => {
    playhead.setAttribute("transform", `translate(${x(seconds)})`);
    svg.parentElement.scrollLeft = x(seconds) - svg.parentElement.clientWidth / 3;
    notes.forEach(({ start_s, duration_s }, at) =>
      blocks[at].classList.toggle("sounding", start_s <= seconds && seconds < start_s + duration_s));
  };
}
