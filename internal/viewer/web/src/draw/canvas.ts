// What all drawing shares. Lengths are in CSS pixels.
import { density, ink } from "../state/theme";
import { type Band, plot } from "../timeline/geometry";

export type Pen = CanvasRenderingContext2D;

/** Sizes and clears a canvas. */
export function penFor(canvas: HTMLCanvasElement, width: number, height: number): Pen {
  const [across, down] = [Math.floor(width * density.value), Math.floor(height * density.value)];
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  // At a density such as 1.5 the size that was asked for may be no whole number of pixels, and the picture would be blurred to fit.
  Object.assign(canvas.style, { width: `${across / density.value}px`, height: `${down / density.value}px` });
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("This browser cannot draw on a canvas.");
  pen.setTransform(density.value, 0, 0, density.value, 0, 0);
  pen.clearRect(0, 0, width + 1, height + 1);
  pen.textBaseline = "middle";
  return pen;
}

/** To the screen's own pixels, for sharp edges. */
export function snap(length: number): number {
  return Math.round(length * density.value) / density.value;
}

export function setFont(pen: Pen, size: number, weight = 400): void {
  pen.font = `${weight} ${size}px ${ink.value.font}`;
}

/** Draws with settings that end with it, and only inside a rectangle. */
export function within(pen: Pen, left: number, width: number, band: Band, draw: () => void): void {
  pen.save();
  pen.beginPath();
  pen.rect(left, band.top, width, band.height);
  pen.clip();
  draw();
  pen.restore();
}

export function withinPlot(pen: Pen, draw: () => void): void {
  within(pen, plot.value.left, plot.value.width, plot.value, draw);
}

export function fill(pen: Pen, style: string | CanvasPattern, left: number, right: number, { top, height }: Band): void {
  const x = snap(left);
  pen.fillStyle = style;
  pen.fillRect(x, snap(top), Math.max(snap(right) - x, snap(1)), snap(height));
}

/** As much of a text as fits, or nothing if too little of it does. */
export function fitted(pen: Pen, text: string, width: number): string {
  const head = text.slice(0, Math.ceil(width / 2));
  const full = pen.measureText(head).width;
  if (full <= width && head === text) return text;
  for (let length = Math.floor((head.length * width) / full); length >= 4; length--) {
    const cut = `${head.slice(0, length)}…`;
    if (pen.measureText(cut).width <= width) return cut;
  }
  return "";
}

export function write(pen: Pen, text: string, colour: string, x: number, y: number, width: number): void {
  pen.fillStyle = colour;
  pen.fillText(fitted(pen, text, width), x, y + 0.5);
}

/** A text on a pill, centred on a place but kept inside the plot. */
export function badge(pen: Pen, text: string, colour: string, x: number, y: number): void {
  setFont(pen, 11, 600);
  const width = Math.max(pen.measureText(text).width + 10, 18);
  const left = Math.max(Math.min(x - width / 2, plot.value.left + plot.value.width - width), plot.value.left);
  pen.beginPath();
  pen.roundRect(left, y - 9, width, 18, 9);
  pen.fillStyle = colour;
  pen.fill();
  pen.fillStyle = ink.value.surface;
  pen.textAlign = "center";
  pen.fillText(text, left + width / 2, y + 0.5);
  pen.textAlign = "left";
}

const hatchings = new Map<string, CanvasPattern | string>();

export function hatching(pen: Pen, colour: string): CanvasPattern | string {
  const key = `${colour} ${density.value}`;
  const made = hatchings.get(key) ?? makeHatching(pen, colour);
  hatchings.set(key, made);
  return made;
}

function makeHatching(pen: Pen, colour: string): CanvasPattern | string {
  const tile = document.createElement("canvas");
  const side = Math.round(7 * density.value);
  [tile.width, tile.height] = [side, side];
  const lines = tile.getContext("2d");
  if (!lines) return colour;
  lines.strokeStyle = colour;
  lines.lineWidth = 1.4 * density.value;
  for (const shift of [-side, 0, side]) {
    lines.moveTo(shift - side, 2 * side);
    lines.lineTo(shift + 2 * side, -side);
  }
  lines.stroke();
  const pattern = pen.createPattern(tile, "repeat");
  pattern?.setTransform(new DOMMatrix().scale(1 / density.value));
  return pattern ?? colour;
}
