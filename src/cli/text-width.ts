import measure from 'fast-string-truncated-width';

/** The terminal columns that the text takes: two for a wide character, none for a combining one. */
export function widthOf(text: string): number {
  return measure(text).width;
}

export function padded(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - widthOf(text)));
}

/** At most `width` columns, with an ellipsis where text was cut. */
export function clipped(text: string, width: number): string {
  const { index, ellipsed } = measure(text, { limit: Math.max(0, width), ellipsis: '…' });
  return text.slice(0, index) + (ellipsed ? '…' : '');
}
