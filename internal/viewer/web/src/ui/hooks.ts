import { effect, type ReadonlySignal, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

/** Draws again, at most once a frame, when a signal that `draw` read has changed. Tells whether the drawing is up to date. */
export function useDrawing(draw: () => void): ReadonlySignal<boolean> {
  const drawn = useSignal(false);
  useEffect(() => {
    let frame = 0;
    let stop = () => {};
    const paint = () => {
      let isFirst = true;
      stop();
      stop = effect(() => {
        if (isFirst) draw();
        else frame = requestAnimationFrame(paint);
        drawn.value = isFirst;
        isFirst = false;
      });
    };
    paint();
    return () => {
      stop();
      cancelAnimationFrame(frame);
    };
  }, []);
  return drawn;
}
