// Slots and constants are those of Arrow's Schema.fbs and Message.fbs.
import { Builder } from 'flatbuffers';
import type { ColumnType, Field } from '../../columns/types.ts';

/** A FlatBuffers table, slot by slot. An absent slot has its default. */
type Table = readonly Slot[];
type Slot = undefined | string | { i8: number } | { i16: number } | { i32: number } | { table: Table } | Table[];

const typeIds = {
  int: 2,
  float: 3,
  binary: 4,
  utf8: 5,
  bool: 6,
  decimal: 7,
  date: 8,
  time: 9,
  timestamp: 10,
  list: 12,
  fixedSizeBinary: 15,
} as const;
const timeUnit = { us: 2, ns: 3 } as const;
const metadataV5 = 4;
const schemaHeader = 1;

/** The value of the footer's `ARROW:schema`: an IPC schema message in base64. */
export function arrowSchema(fields: readonly Field[]): string {
  const schema: Table = [undefined, fields.map((field) => fieldTable(field.name, field.type, field))];
  const builder = new Builder();
  builder.finish(build(builder, [{ i16: metadataV5 }, { i8: schemaHeader }, { table: schema }]));
  const message = builder.asUint8Array();
  const framed = Buffer.alloc(8 + Math.ceil(message.length / 8) * 8);
  framed.writeInt32LE(-1, 0);
  framed.writeInt32LE(framed.length - 8, 4);
  framed.set(message, 8);
  return framed.toString('base64');
}

/** `field` is absent for a list's element. */
function fieldTable(name: string, type: ColumnType, field?: Field): Table {
  const [typeId, typeTable] = arrowType(type);
  const children = type.kind === 'list' ? [fieldTable('item', type.item)] : [];
  const metadata: Table[] = [];
  if (type.kind === 'json' || type.kind === 'uuid') {
    metadata.push(['ARROW:extension:name', `arrow.${type.kind}`], ['ARROW:extension:metadata', '']);
  }
  if (field && !field.required) {
    metadata.push(['rivet.native_type', field.nativeType], ['rivet.fidelity', field.fidelity]);
    if (['json', 'uuid', 'enum', 'interval'].includes(type.kind)) metadata.push(['rivet.logical_type', type.kind]);
  }
  return [name, { i8: field?.required ? 0 : 1 }, { i8: typeId }, { table: typeTable }, undefined, children, metadata];
}

function arrowType(type: ColumnType): [id: number, parameters: Table] {
  switch (type.kind) {
    case 'bool':
    case 'binary':
    case 'list':
      return [typeIds[type.kind], []];
    case 'int16':
      return [typeIds.int, [{ i32: 16 }, { i8: 1 }]];
    case 'int32':
      return [typeIds.int, [{ i32: 32 }, { i8: 1 }]];
    case 'int64':
      return [typeIds.int, [{ i32: 64 }, { i8: 1 }]];
    case 'uint64':
      return [typeIds.int, [{ i32: 64 }, { i8: 0 }]];
    case 'float32':
      return [typeIds.float, [{ i16: 1 }]];
    case 'float64':
      return [typeIds.float, [{ i16: 2 }]];
    case 'decimal':
      return [
        typeIds.decimal,
        [{ i32: type.precision }, { i32: type.scale }, { i32: type.precision <= 38 ? 128 : 256 }],
      ];
    case 'date':
      return [typeIds.date, [{ i16: 0 }]];
    case 'time':
      return [typeIds.time, [{ i16: timeUnit.us }, { i32: 64 }]];
    case 'timestamp':
      return [typeIds.timestamp, [{ i16: timeUnit[type.unit] }, type.zoned ? 'UTC' : undefined]];
    case 'uuid':
      return [typeIds.fixedSizeBinary, [{ i32: 16 }]];
    case 'string':
    case 'text':
    case 'json':
    case 'enum':
    case 'interval':
      return [typeIds.utf8, []];
  }
}

function build(builder: Builder, table: Table): number {
  // Whatever a table points to must be complete before the table starts.
  const offsets = table.map((slot) => buildReferenced(builder, slot));
  builder.startObject(table.length);
  table.forEach((slot, index) => {
    builder.addFieldOffset(index, offsets[index] ?? 0, 0);
    if (typeof slot !== 'object') return;
    if ('i8' in slot) builder.addFieldInt8(index, slot.i8, null);
    if ('i16' in slot) builder.addFieldInt16(index, slot.i16, null);
    if ('i32' in slot) builder.addFieldInt32(index, slot.i32, null);
  });
  return builder.endObject();
}

function buildReferenced(builder: Builder, slot: Slot): number | undefined {
  if (typeof slot === 'string') return builder.createString(slot);
  if (!Array.isArray(slot)) return slot && 'table' in slot ? build(builder, slot.table) : undefined;
  const tables = slot.map((table) => build(builder, table));
  builder.startVector(4, tables.length, 4);
  for (const table of tables.reverse()) builder.addOffset(table);
  return builder.endVector();
}
