import { createHmac, type KeyObject } from 'node:crypto';
import { ByteBuffer } from './byte-buffer.ts';
import type { Render } from './cell.ts';
import { textRenderer } from './text/text-renderer.ts';
import type { ScalarType } from './types.ts';

/** What a value's text may end in that is no part of the value: a decimal's zeros, or the spaces of a CHAR(n). */
export type Padding = 'zeros' | 'spaces';

const [space, point, zero] = [0x20, 0x2e, 0x30];

/** Renders the HMAC-SHA-256 of a value's canonical text, in hex. Users join on it, so that text never changes. */
export function hashRenderer(type: ScalarType, padding: Padding | undefined, key: KeyObject): Render {
  const render = canonicalRenderer(type);
  const text = new ByteBuffer();
  return (cell, out) => {
    text.clear();
    render(cell, text);
    out.ascii(createHmac('sha256', key).update(unpadded(text.contents(), padding)).digest('hex'));
  };
}

function canonicalRenderer(type: ScalarType): Render {
  if (type.kind === 'timestamp') return textRenderer({ ...type, zoned: false }, 'display');
  return textRenderer(type, type.kind === 'time' ? 'display' : 'plain');
}

function unpadded(text: Buffer, padding: Padding | undefined): Buffer {
  if (!padding || (padding === 'zeros' && !text.includes(point))) return text;
  let end = text.length;
  while (text[end - 1] === (padding === 'zeros' ? zero : space)) end--;
  return text.subarray(0, padding === 'zeros' && text[end - 1] === point ? end - 1 : end);
}
