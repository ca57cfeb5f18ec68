import { BSON } from 'mongodb';
import { RivetError } from '../../errors/rivet-error.ts';
import { afterElement, afterName, bsonTypes, findId } from './elements.ts';

/** An `_id` in a form that the driver sends back to the server unchanged. */
export interface Id {
  type: number | undefined;
  value: unknown;
}

const rawPrefix = 'bson:';

/**
 * The key of a document's `_id`: canonical Extended JSON, which keeps the type and which people can read, or the
 * element's bytes in hex where that text would not give the same bytes back.
 */
export function keyOf(document: Buffer): string {
  const at = findId(document, 0) ?? 0;
  const element = document.subarray(at, afterElement(document, at));
  const raw = `${rawPrefix}${element.toString('hex')}`;
  const id = idOf(raw);
  if (!id) {
    throw new RivetError(
      'SOURCE_KEYSET_KEY_UNORDERED',
      `A page ends at an _id that the driver cannot send back as a bound (${raw.slice(0, 200)}). ` +
        'Remove `page_size`, `resume` and `parallel`: a single scan reads every document.',
    );
  }
  const text = BSON.EJSON.stringify(id.value, { relaxed: false });
  const reread = idOf(text);
  return reread && elementOf(reread.value).equals(element) ? text : raw;
}

/** `undefined` for text that is no key. */
export function idOf(key: string): Id | undefined {
  try {
    if (!key.startsWith(rawPrefix)) {
      const value: unknown = BSON.EJSON.parse(key, { relaxed: false });
      return { type: elementOf(value)[0], value };
    }
    const element = Buffer.from(key.slice(rawPrefix.length), 'hex');
    const value = decode(element);
    return elementOf(value).equals(element) ? { type: element[0], value } : undefined;
  } catch {
    return undefined;
  }
}

function elementOf(value: unknown): Buffer {
  return Buffer.from(BSON.serialize({ _id: value }).subarray(4, -1));
}

/** Documents become Maps: the server orders them field by field, and an object would move numeric names forward. */
function decode(element: Buffer): unknown {
  const [type] = element;
  if (type === bsonTypes.object || type === bsonTypes.array) {
    const fields = new Map<string, unknown>();
    for (let at = afterName(element, 1) + 4; element[at]; at = afterElement(element, at)) {
      const name = element.toString('utf8', at + 1, afterName(element, at + 1) - 1);
      fields.set(name, decode(element.subarray(at, afterElement(element, at))));
    }
    return type === bsonTypes.array ? [...fields.values()] : fields;
  }
  const document = Buffer.alloc(element.length + 5);
  document.writeUInt32LE(document.length);
  element.copy(document, 4);
  return Object.values(BSON.deserialize(document, { promoteValues: false, bsonRegExp: true }))[0];
}
