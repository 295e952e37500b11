// Draws the rows as dots, pixel by pixel. That needs no graphics card, and its time is bounded for any number of rows.

const MOST_DOTS = 40_000;
const MARGIN = 14;
const LAST_PLACE = 65535;
// A step through the rows that visits each once and, stopped early, has taken a sample from all over the table.
const STRIDE = 1_000_003;

/** Conversions between the unit square of the map and CSS pixels. `view` has the centre `x`, `y` and the `zoom`. */
export function projection(view, { width, height }) {
  const across = (width - 2 * MARGIN) * view.zoom;
  const down = (height - 2 * MARGIN) * view.zoom;
  const left = width / 2 - view.x * across;
  const top = height / 2 - view.y * down;
  return { across, down, left, top, toMap: ([x, y]) => [(x - left) / across, (y - top) / down] };
}

/** The rows in an order that is as good as random, with their places, so that drawing reads memory in sequence. */
export function shuffled(places) {
  const count = places.length / 2;
  const stride = count % STRIDE ? STRIDE : 1;
  const rows = Uint32Array.from({ length: count }, (_, at) => (at * stride) % count);
  const coordinate = (axis) => Float32Array.from(rows, (row) => places[2 * row + axis] / LAST_PLACE);
  return { rows, xs: coordinate(0), ys: coordinate(1) };
}

export const isSet = (bits, row) => (bits[row >> 3] >> (row & 7)) & 1;

/**
 * Draw up to MOST_DOTS of the rows in view, and as many again of those that stand out.
 * `scene` has `points`, each row's `codes` into `colors`, and the bits `labelled` and `matches`, which may be null.
 * It `hasRings` if labels are ringed.
 * Returns the dots, as a flat list of row, x and y.
 */
export function drawMap(canvas, scene, view, size, ink) {
  const { faded, plain, labelled } = inView(scene, projection(view, size), size);
  const count = (faded.length + plain.length + labelled.length) / 3;
  const radius = Math.min(Math.max(Math.sqrt((size.width * size.height) / (count + 1)) / 5, 1.1), 5);
  const ratio = Math.min(devicePixelRatio, 2);
  const image = new ImageData(Math.round(size.width * ratio), Math.round(size.height * ratio));
  new Uint32Array(image.data.buffer).fill(new Uint32Array(Uint8Array.of(...ink.ground, 255).buffer)[0]);
  const own = (row) => scene.colors[scene.codes[row]] ?? ink.unknown;
  const ring = scene.hasRings ? Math.max(radius, 2.2) : 0;
  stamp(image, faded, ratio, radius, 0.13, own);
  stamp(image, plain, ratio, radius, 0.8, own);
  if (ring) stamp(image, labelled, ratio, ring + 1.5, 1, () => ink.ring);
  stamp(image, labelled, ratio, ring || radius, 1, own);
  if (canvas.width !== image.width) canvas.width = image.width;
  if (canvas.height !== image.height) canvas.height = image.height;
  canvas.getContext("2d").putImageData(image, 0, 0);
  return labelled.concat(plain);
}

function inView({ points, labelled, matches }, { across, down, left, top }, { width, height }) {
  const found = { faded: [], plain: [], labelled: [] };
  for (let at = 0; at < points.rows.length; at++) {
    const x = left + points.xs[at] * across;
    const y = top + points.ys[at] * down;
    if (x < 0 || y < 0 || x > width || y > height) continue;
    const row = points.rows[at];
    let dots = isSet(labelled, row) ? found.labelled : found.plain;
    if (matches && !isSet(matches, row)) dots = found.faded;
    if (dots.length < 3 * MOST_DOTS) dots.push(row, x, y);
  }
  return found;
}

/** Blend a disc with a soft edge into the image at each dot. */
function stamp({ data, width, height }, dots, ratio, radius, opacity, colorOf) {
  const reach = Math.ceil(radius * ratio);
  const offsets = [];
  const weights = [];
  for (let down = -reach; down <= reach; down++) {
    for (let across = -reach; across <= reach; across++) {
      const cover = Math.min(radius * ratio + 0.5 - Math.hypot(across, down), 1);
      if (cover <= 0) continue;
      offsets.push(4 * (down * width + across));
      weights.push(Math.round(256 * cover * opacity));
    }
  }
  const bytes = new Uint8Array(data.buffer);
  for (let at = 0; at < dots.length; at += 3) {
    const x = Math.round(dots[at + 1] * ratio);
    const y = Math.round(dots[at + 2] * ratio);
    if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
    const [red, green, blue] = colorOf(dots[at]);
    for (let step = 0; step < offsets.length; step++) {
      const pixel = 4 * (y * width + x) + offsets[step];
      bytes[pixel] += ((red - bytes[pixel]) * weights[step]) >> 8;
      bytes[pixel + 1] += ((green - bytes[pixel + 1]) * weights[step]) >> 8;
      bytes[pixel + 2] += ((blue - bytes[pixel + 2]) * weights[step]) >> 8;
    }
  }
}

/** The row of the dot nearest to a place, if one is within `reach` pixels. */
export function rowNear(dots, [x, y], reach) {
  let nearest = null;
  let least = reach ** 2;
  for (let at = 0; at < dots.length; at += 3) {
    const squared = (dots[at + 1] - x) ** 2 + (dots[at + 2] - y) ** 2;
    if (squared < least) [nearest, least] = [dots[at], squared];
  }
  return nearest;
}
