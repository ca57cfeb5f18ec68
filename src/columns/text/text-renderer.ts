import type { ByteBuffer } from '../byte-buffer.ts';
import type { Render } from '../cell.ts';
import { type ScalarType, widthOf } from '../types.ts';
import { displayed, positional, shortestFloat32 } from './floats.ts';
import { decimalRenderer, renderUint64 } from './numbers.ts';
import { instantRenderer, renderDate } from './times.ts';

/** `plain` is the form in CSV files. `display` is Arrow's, which the row hash is defined over. */
export type TextForm = 'plain' | 'display';

/** Renders a column's values as UTF-8 text, unquoted. */
export function textRenderer(type: ScalarType, form: TextForm): Render {
  const display = form === 'display';
  switch (type.kind) {
    case 'bool':
      return ({ data, start }, out) => out.ascii(data[start] === 0 ? 'false' : 'true');
    case 'int16':
    case 'int32':
    case 'int64':
      return decimalRenderer(widthOf(type), 0);
    case 'uint64':
      return renderUint64;
    case 'decimal':
      return decimalRenderer(widthOf(type), type.scale);
    case 'float32':
      return ({ view, start }, out) => {
        const value = shortestFloat32(view.getFloat32(start, true));
        out.ascii(display ? displayed(value, 1e-6, 1e13) : positional(value));
      };
    case 'float64':
      return ({ view, start }, out) => {
        const value = view.getFloat64(start, true);
        out.ascii(display ? displayed(value, 1e-5, 1e16) : positional(value));
      };
    case 'date':
      return renderDate;
    case 'time':
      return instantRenderer({ date: false, fractionDigits: 6, trim: display, zoned: false });
    case 'timestamp':
      return instantRenderer({
        date: true,
        fractionDigits: type.unit === 'us' ? 6 : 9,
        trim: display,
        zoned: type.zoned,
      });
    case 'uuid':
      return display ? renderHex : renderUuid;
    case 'binary':
      return renderHex;
    case 'string':
    case 'text':
    case 'json':
    case 'enum':
    case 'interval':
      return renderBytes;
  }
}

export const renderBytes: Render = ({ data, start, end }, out) => out.append(data, start, end);

const hexPairs = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUint16BE(),
);

function writeHex(out: ByteBuffer, data: Uint8Array, start: number, end: number): void {
  out.reserve((end - start) * 2);
  const { view } = out;
  let at = out.size;
  for (let i = start; i < end; i++, at += 2) view.setUint16(at, hexPairs[data[i] as number] as number);
  out.size = at;
}

const renderHex: Render = ({ data, start, end }, out) => writeHex(out, data, start, end);

const renderUuid: Render = ({ data, start, end }, out) => {
  writeHex(out, data, start, start + 4);
  for (let group = start + 4; group < start + 10; group += 2) {
    out.byte(0x2d);
    writeHex(out, data, group, group + 2);
  }
  out.byte(0x2d);
  writeHex(out, data, start + 10, end);
};
