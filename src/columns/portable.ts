import type { Render } from './cell.ts';
import { textRenderer } from './text/text-renderer.ts';
import type { ScalarType } from './types.ts';

/** What `types: portable` writes in place of a type that Spark or Athena cannot read. No value is changed. */
export function portableType(type: ScalarType): ScalarType | undefined {
  if (type.kind === 'uint64') return { kind: 'decimal', precision: 20, scale: 0 };
  const unreadable =
    type.kind === 'uuid' ||
    type.kind === 'time' ||
    (type.kind === 'timestamp' && type.unit === 'ns') ||
    (type.kind === 'decimal' && type.precision > 38);
  return unreadable ? { kind: 'string' } : undefined;
}

/** Renders a value as its `portableType`. */
export function portableRenderer(type: ScalarType): Render {
  return type.kind === 'uint64' ? widenUnsigned : textRenderer(type, 'plain');
}

const widenUnsigned: Render = ({ view, start }, out) => {
  out.reserve(16);
  out.data.fill(0, out.size, out.size + 8);
  out.view.setUint32(out.size + 8, view.getUint32(start + 4, true));
  out.view.setUint32(out.size + 12, view.getUint32(start, true));
  out.size += 16;
};
