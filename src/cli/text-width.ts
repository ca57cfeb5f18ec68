import measure from 'fast-string-truncated-width';

/** The terminal columns that the text takes: two for a wide character, none for a combining one. */
export function widthOf(text: string): number {
  return measure(text).width;
}

export function padded(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - widthOf(text)));
}

/** At most `width` columns, with an ellipsis where text was cut. The package's own cut overshoots on wide text. */
export function clipped(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (widthOf(kept + character) >= width) break;
    kept += character;
  }
  return width > 0 ? `${kept}…` : '';
}
