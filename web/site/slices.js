// Reads a file in slices, and ahead. A call to the browser costs milliseconds however little it reads, and the
// library makes one after each weight. But layers repeat, and so do the distances between those places.
// A wrong guess costs time and nothing else.

/** The most weights in a layer, and the most places that are fetched at once. */
const MOST = 64;
/** Names differ in length, so distances within this count as equal, and a guess is this much wider. */
const [TOLERANCE, SLACK] = [256, 4096];
const LONGEST_GUESS = 1 << 18;
/** A read that goes on, as through a weight, is fetched ahead as far as it has come, and at most so far. */
const MOST_AHEAD = 1 << 23;

/** @typedef {{start: number, end: number}} Place */

/** The places that will follow if the past repeats. The longer it has done so, the more of them.
 * @type {(past: Place[]) => Place[]} */
function guess(past) {
  const last = past.length - 1;
  /** @type {(at: number) => number} */
  const distance = (at) => past[at].start - past[at - 1].start;
  let [period, repeated] = [0, 0];
  for (let back = 1; back <= MOST; back++) {
    let count = 0;
    const repeats = () => Math.abs(distance(last - count) - distance(last - count - back)) <= TOLERANCE;
    while (count < MOST && count + back < last && repeats()) count++;
    if (count > repeated) [period, repeated] = [back, count];
  }
  let { start } = past[last];
  return Array.from({ length: repeated }, (_, ahead) => {
    const like = last - period + 1 + (ahead % period);
    start += distance(like);
    const length = Math.min(past[like].end - past[like].start, LONGEST_GUESS);
    return { start: Math.max(0, start - SLACK), end: start + length + SLACK };
  });
}

/** Gives a function that fills a buffer from an offset, or throws.
 * @type {(file: Blob) => (offset: number, buffer: Uint8Array) => void} */
export function sliceReader(file) {
  /** @type {Place[]} */
  const past = [];
  /** @type {(Place & {bytes: Uint8Array})[]} */
  let fetched = [];

  /** @type {(places: Place[]) => typeof fetched} */
  const fetchAll = (places) => {
    const slices = places.map(({ start, end }) => file.slice(start, end));
    const whole = slices.length === 1 ? slices[0] : new Blob(slices);
    const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(whole));
    if (bytes.length < whole.size) throw new Error("it has changed since it was chosen");
    let at = 0;
    return places.map(({ start }, index) => {
      const { size } = slices[index];
      at += size;
      return { start, end: start + size, bytes: bytes.subarray(at - size, at) };
    });
  };

  return (start, buffer) => {
    const end = start + buffer.length;
    const goesOn = past.at(-1)?.end === start;
    if (goesOn) past.at(-1).end = end;
    else past.push({ start, end });
    const find = () => fetched.find((place) => place.start <= start && end <= place.end);
    const ahead = Math.min(start - past.at(-1).start, MOST_AHEAD);
    if (!find() && goesOn)
      fetched = [...fetchAll([{ start, end: end + ahead }]), ...fetched.filter((x) => x.end > end)];
    if (!find()) fetched = fetchAll([{ start, end: end + SLACK }, ...guess(past)]);
    const place = find();
    buffer.set(place.bytes.subarray(start - place.start, end - place.start));
  };
}
