// Work that waits for a pause in typing, or that repeats while a view is open.
export function debounced(work, milliseconds = 200) {
  let timer;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
  later.now = () => {
    clearTimeout(timer);
    return work();
  };
  return later;
}

/** Rests while the tab is hidden, and never overlaps itself. A failed round is left to the next one. */
export async function every(milliseconds, signal, work) {
  for (;;) {
    await new Promise(resolve => setTimeout(resolve, milliseconds));
    if (signal?.aborted) return;
    if (!document.hidden) await work().catch(() => {});
  }
}
