import type { ByteBuffer } from '../../columns/byte-buffer.ts';

const quote = 0x22;
const apostrophe = 0x27;
const specials = [...Buffer.from(',"\n\r')];
/** From this length on, four native searches beat one loop. */
const longText = 192;

function byteSet(bytes: Iterable<number>): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of bytes) set[byte] = 1;
  return set;
}

const isSpecial = byteSet(specials);
const startsFormula = byteSet(Buffer.from('=+-@\t\r'));

/** Appends text as one cell, in quotes if it is empty or holds a comma, a quote or a line break. */
export function writeCell(out: ByteBuffer, data: Buffer, start: number, end: number, escapeFormulas: boolean): void {
  const escaped = escapeFormulas && end > start && startsFormula[data[start] as number] === 1;
  const cellStart = out.size;
  if (escaped) out.byte(apostrophe);
  if (end > start && copyIfPlain(out, data, start, end)) return;
  out.size = cellStart;
  out.byte(quote);
  if (escaped) out.byte(apostrophe);
  copyDoublingQuotes(out, data, start, end);
  out.byte(quote);
}

function copyIfPlain(out: ByteBuffer, data: Buffer, start: number, end: number): boolean {
  if (end - start >= longText) {
    const text = data.subarray(start, end);
    for (const special of specials) if (text.indexOf(special) >= 0) return false;
    out.append(text);
    return true;
  }
  out.reserve(end - start);
  const target = out.data;
  let at = out.size;
  for (let i = start; i < end; i++) {
    const byte = data[i] as number;
    if (isSpecial[byte] === 1) return false;
    target[at++] = byte;
  }
  out.size = at;
  return true;
}

function copyDoublingQuotes(out: ByteBuffer, data: Buffer, start: number, end: number): void {
  if (end - start >= longText && !data.subarray(start, end).includes(quote)) {
    out.append(data.subarray(start, end));
    return;
  }
  out.reserve((end - start) * 2);
  const target = out.data;
  let at = out.size;
  for (let i = start; i < end; i++) {
    const byte = data[i] as number;
    target[at++] = byte;
    if (byte === quote) target[at++] = quote;
  }
  out.size = at;
}
