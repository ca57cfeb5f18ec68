// The layout of BSON, from bsonspec.org. A document is a length, its elements and a zero byte; an element is a type,
// a name that ends in a zero byte, and a value.
import { RivetError } from '../../errors/rivet-error.ts';

export const bsonTypes = {
  double: 0x01,
  string: 0x02,
  object: 0x03,
  array: 0x04,
  binData: 0x05,
  undefined: 0x06,
  objectId: 0x07,
  bool: 0x08,
  date: 0x09,
  null: 0x0a,
  regex: 0x0b,
  dbPointer: 0x0c,
  javascript: 0x0d,
  symbol: 0x0e,
  javascriptWithScope: 0x0f,
  int: 0x10,
  timestamp: 0x11,
  long: 0x12,
  decimal: 0x13,
  maxKey: 0x7f,
  minKey: 0xff,
} as const;

/** Past the zero byte that ends the name at `at`. */
export function afterName(bson: Buffer, at: number): number {
  let end = at;
  while (bson[end]) end++;
  return end + 1;
}

/** Past the value of this type at `at`. */
export function afterValue(bson: Buffer, type: number | undefined, at: number): number {
  switch (type) {
    case bsonTypes.undefined:
    case bsonTypes.null:
    case bsonTypes.minKey:
    case bsonTypes.maxKey:
      return at;
    case bsonTypes.bool:
      return at + 1;
    case bsonTypes.int:
      return at + 4;
    case bsonTypes.double:
    case bsonTypes.date:
    case bsonTypes.timestamp:
    case bsonTypes.long:
      return at + 8;
    case bsonTypes.objectId:
      return at + 12;
    case bsonTypes.decimal:
      return at + 16;
    case bsonTypes.object:
    case bsonTypes.array:
    case bsonTypes.javascriptWithScope:
      return at + bson.readUInt32LE(at);
    case bsonTypes.string:
    case bsonTypes.symbol:
    case bsonTypes.javascript:
      return at + 4 + bson.readUInt32LE(at);
    case bsonTypes.binData:
      return at + 5 + bson.readUInt32LE(at);
    case bsonTypes.dbPointer:
      return at + 16 + bson.readUInt32LE(at);
    case bsonTypes.regex:
      return afterName(bson, afterName(bson, at));
    default:
      throw new RivetError('INTERNAL_SOURCE_INVARIANT', `MongoDB sent a value of the unknown BSON type ${type}.`);
  }
}

/** Past the element at `at`. */
export function afterElement(bson: Buffer, at: number): number {
  return afterValue(bson, bson[at], afterName(bson, at + 1));
}

/** The bytes from the first document of an array onwards. */
export function firstDocument(array: Buffer): Buffer {
  return array.subarray(afterName(array, 5));
}

/** The name `_id` and its zero byte, read as a little-endian integer. */
const idName = 0x0064695f;

/** Where the `_id` element of the document at `start` begins. A view can move it from the front, or drop it. */
export function findId(bson: Buffer, start: number): number | undefined {
  for (let at = start + 4; bson[at]; at = afterElement(bson, at)) {
    if (bson[at + 1] === 0x5f && bson.readInt32LE(at + 1) === idName) return at;
  }
  return undefined;
}
