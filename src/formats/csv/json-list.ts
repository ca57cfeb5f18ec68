import type { Render } from '../../columns/cell.ts';
import { textRenderer } from '../../columns/text/text-renderer.ts';
import { isInteger, isText, type ScalarType } from '../../columns/types.ts';

/** Renders a list as a JSON array. Elements that JSON has no literal for are strings, in their CSV form. */
export function jsonListRenderer(item: ScalarType): Render {
  const renderItem = elementRenderer(item);
  return ({ view, start, items }, out) => {
    out.ascii('[');
    for (let i = 0, count = view.getUint32(start, true); i < count; i++) {
      if (i > 0) out.ascii(',');
      if (items?.next()) renderItem(items, out);
      else out.ascii('null');
    }
    out.ascii(']');
  };
}

function elementRenderer(type: ScalarType): Render {
  if (isText(type)) return renderString;
  const bare = textRenderer(type, 'plain');
  if (type.kind === 'bool' || type.kind === 'decimal' || isInteger(type)) return bare;
  const quoted: Render = (cell, out) => {
    out.ascii('"');
    bare(cell, out);
    out.ascii('"');
  };
  if (type.kind !== 'float32' && type.kind !== 'float64') return quoted;
  return (cell, out) => {
    const value = cell.width === 4 ? cell.view.getFloat32(cell.start, true) : cell.view.getFloat64(cell.start, true);
    (Number.isFinite(value) ? bare : quoted)(cell, out);
  };
}

const escapes = Array.from({ length: 256 }, (_, byte) => {
  const spelling = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return spelling.length > 1 ? spelling : undefined;
});

const renderString: Render = ({ data, start, end }, out) => {
  out.ascii('"');
  for (let i = start; i < end; i++) {
    const byte = data[i] as number;
    const spelling = escapes[byte];
    if (spelling === undefined) out.byte(byte);
    else out.ascii(spelling);
  }
  out.ascii('"');
};
