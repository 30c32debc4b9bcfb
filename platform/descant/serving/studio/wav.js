// 16-bit WAV, as the service streams it and takes it.

const HEADER = 44;

// Yields the rate and the two channels of each piece of a stereo stream.
export async function* readStereo(response) {
  const reader = response.body.getReader();
  let held = new Uint8Array(0), rate = 0;
  for (let piece; !(piece = await reader.read()).done; ) {
    const joined = new Uint8Array(held.length + piece.value.length);
    joined.set(held);
    joined.set(piece.value, held.length);
    held = joined;
    if (!rate) {
      if (held.length < HEADER) continue;
      rate = new DataView(held.buffer).getUint32(24, true);
      held = held.slice(HEADER);
    }
    const length = held.length >> 2, samples = new Int16Array(held.buffer, 0, 2 * length);
    held = held.slice(4 * length);
    if (length) yield [rate, [0, 1].map((side) => Float32Array.from({ length }, (_, at) => samples[2 * at + side] / 32768))];
  }
}

export function toFile(buffer, name) {
  const samples = Int16Array.from(buffer.getChannelData(0), (x) => 32767 * Math.max(-1, Math.min(1, x)));
  const size = samples.byteLength, rate = buffer.sampleRate;
  const format = new Uint32Array([16, 0x10001, rate, 2 * rate, 0x100002]); // mono PCM, 16 bits
  return new File(["RIFF", new Uint32Array([36 + size]), "WAVEfmt ", format, "data", new Uint32Array([size]), samples], name);
}
