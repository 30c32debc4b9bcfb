// Plays two stems while they arrive, and waits where they have not yet.

const LEAD_S = 0.08;

export class Player {
  pieces = [];
  sources = [];
  loaded = 0;
  playing = false;
  #position = 0;
  #origin = 0;

  // A context at the song's own rate joins the pieces without a click.
  constructor(rate) {
    this.context = new AudioContext({ sampleRate: rate });
    this.splitter = this.context.createChannelSplitter(2);
    this.gains = [0, 1].map((side) => {
      const gain = this.context.createGain();
      this.splitter.connect(gain, side).connect(this.context.destination);
      return gain.gain;
    });
  }

  get position() {
    const now = this.context.currentTime - this.#origin;
    return this.playing ? Math.min(this.loaded, Math.max(this.#position, now)) : this.#position;
  }

  add(channels) {
    const buffer = this.context.createBuffer(2, channels[0].length, this.context.sampleRate);
    channels.forEach((samples, side) => buffer.copyToChannel(samples, side));
    const piece = { buffer, start: this.loaded };
    const starved = this.context.currentTime - this.#origin > piece.start - LEAD_S / 2, position = this.position;
    this.pieces.push(piece);
    this.loaded += buffer.duration;
    if (this.playing) starved ? this.play(position) : this.#schedule(piece, 0);
  }

  play(from = this.position) {
    this.pause(from);
    this.playing = true;
    this.context.resume();
    const rate = this.context.sampleRate;
    this.#origin = Math.round((this.context.currentTime + LEAD_S - this.#position) * rate) / rate;
    for (const piece of this.pieces) this.#schedule(piece, Math.max(0, this.#position - piece.start));
  }

  pause(at = this.position) {
    this.#position = Math.min(at, this.loaded);
    this.playing = false;
    for (const source of this.sources.splice(0)) source.stop();
  }

  #schedule({ buffer, start }, skip) {
    if (skip >= buffer.duration) return;
    const source = new AudioBufferSourceNode(this.context, { buffer });
    source.connect(this.splitter);
    source.start(this.#origin + start + skip, skip);
    this.sources.push(source);
  }
}
