const quote = 0x22;
const newline = 0x0a;

/** Counts the rows below the header of a CSV file that arrives in chunks. */
export class CsvRows {
  private lines = 0;
  private quoted = false;
  private lastByte = newline;

  /** A doubled quote closes the cell and opens it again, so it needs no case of its own. */
  add(chunk: Uint8Array): void {
    let { lines, quoted } = this;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === quote) quoted = !quoted;
      else if (byte === newline && !quoted) lines++;
    }
    this.lines = lines;
    this.quoted = quoted;
    this.lastByte = chunk.at(-1) ?? this.lastByte;
  }

  get count(): number {
    const unended = this.lastByte === newline ? 0 : 1;
    return Math.max(0, this.lines + unended - 1);
  }
}
