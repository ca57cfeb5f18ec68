import type { Render } from '../cell.ts';
import { type ScalarType, widthOf } from '../types.ts';
import { writeDisplayed, writePositional } from './doubles.ts';
import { decimalRenderer, renderUint64 } from './numbers.ts';
import { shortestFloat32 } from './shortest-float32.ts';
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
        if (display) writeDisplayed(out, value, 1e-6, 1e13);
        else writePositional(out, value);
      };
    case 'float64':
      return ({ view, start }, out) => {
        const value = view.getFloat64(start, true);
        if (display) writeDisplayed(out, value, 1e-5, 1e16);
        else writePositional(out, value);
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

export const renderBytes: Render = ({ view, start, end }, out) => out.copy(view, start, end);

const hexPairs = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUint16BE(),
);

const renderHex: Render = ({ data, start, end }, out) => {
  out.reserve((end - start) * 2);
  const { view } = out;
  let at = out.size;
  for (let i = start; i < end; i++, at += 2) view.setUint16(at, hexPairs[data[i] as number] as number);
  out.size = at;
};

/** Where each byte's two digits go, between the hyphens. */
const uuidPlaces = Uint8Array.of(0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34);

const renderUuid: Render = ({ data, start }, out) => {
  out.reserve(36);
  const { view, size } = out;
  for (let i = 0; i < 16; i++)
    view.setUint16(size + (uuidPlaces[i] as number), hexPairs[data[start + i] as number] as number);
  for (let at = 8; at <= 23; at += 5) view.setUint8(size + at, 0x2d);
  out.size += 36;
};
