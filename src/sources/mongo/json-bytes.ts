const hexDigits = Buffer.from('0123456789abcdef');
const [quote, backslash] = [0x22, 0x5c];
/** By byte, as `JSON.stringify` writes them. */
const escapes = Array.from({ length: backslash + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);

/** Appends JSON's tokens to a buffer. The caller has made room for them. */
export class JsonBytes {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(this.bytes.buffer);
  at = 0;
  /** Whether any text since `aim` held more than ASCII, and so could be invalid UTF-8. */
  beyondAscii = false;

  aim(bytes: Buffer, view: DataView, at: number): void {
    this.bytes = bytes;
    this.view = view;
    this.at = at;
    this.beyondAscii = false;
  }

  byte(byte: number): void {
    this.bytes[this.at++] = byte;
  }

  ascii(text: string): void {
    const { bytes, at } = this;
    for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
    this.at = at + text.length;
  }

  hex(source: DataView, start: number, end: number): void {
    for (let index = start; index < end; index++) {
      const byte = source.getUint8(index);
      this.bytes[this.at++] = hexDigits[byte >> 4] as number;
      this.bytes[this.at++] = hexDigits[byte & 15] as number;
    }
  }

  /** The bytes as a quoted string. Four at a time are copied, for as long as none of them needs an escape. */
  string(source: DataView, start: number, end: number): void {
    const { bytes, view } = this;
    let at = this.at;
    let seen = 0;
    bytes[at++] = quote;
    for (let index = start; index < end; ) {
      const word = index + 4 <= end ? source.getInt32(index, true) : 0;
      if (!needsEscape(word)) {
        view.setInt32(at, word, true);
        seen |= word;
        index += 4;
        at += 4;
        continue;
      }
      const byte = source.getUint8(index++);
      seen |= byte;
      if (byte >= 0x20 && byte !== quote && byte !== backslash) bytes[at++] = byte;
      else {
        this.at = at;
        this.ascii(escapes[byte] as string);
        at = this.at;
      }
    }
    bytes[at++] = quote;
    this.at = at;
    if (seen & 0x80808080) this.beyondAscii = true;
  }
}

/** A subtraction sets the top bit of a byte that was below what is subtracted: 0x20, or 1 where the XOR left zero. */
function needsEscape(word: number): boolean {
  const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return (below & ~word & 0x80808080) !== 0;
}
