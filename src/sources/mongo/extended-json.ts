import { Decimal128 } from 'mongodb';
import { afterName, afterValue, bsonTypes } from './elements.ts';
import type { JsonBytes } from './json-bytes.ts';

export type JsonMode = 'relaxed' | 'canonical';

/** No BSON byte becomes more JSON than this. The worst is an unnamed, empty regular expression: 4 bytes become 54. */
export const maxExpansion = 14;

const [quote, comma, colon] = [0x22, 0x2c, 0x3a];
const lastRelaxedDate = Date.UTC(9999, 11, 31, 23, 59, 59, 999);
const oldBinarySubtype = 2;

/**
 * Writes BSON as Extended JSON v2, from bytes to bytes. Nothing passes through a JavaScript object, which would
 * reorder numeric field names, drop repeated ones, and round 64-bit integers.
 */
export class Transcoder {
  readonly #bson: Buffer;
  readonly #view: DataView;
  readonly #out: JsonBytes;
  readonly #relaxed: boolean;

  constructor(bson: Buffer, out: JsonBytes, mode: JsonMode) {
    this.#bson = bson;
    this.#view = new DataView(bson.buffer, bson.byteOffset, bson.length);
    this.#out = out;
    this.#relaxed = mode === 'relaxed';
  }

  /** Writes the value at `at`, and returns where it ends. */
  value(type: number | undefined, at: number): number {
    const out = this.#out;
    const view = this.#view;
    switch (type) {
      case bsonTypes.string:
        return this.#string(at);
      case bsonTypes.object:
      case bsonTypes.array:
        return this.#container(at, type === bsonTypes.object);
      case bsonTypes.int:
        this.#number('{"$numberInt":"', String(view.getInt32(at, true)), this.#relaxed);
        return at + 4;
      case bsonTypes.long:
        this.#number('{"$numberLong":"', String(this.#int64(at)), this.#relaxed);
        return at + 8;
      case bsonTypes.double: {
        const value = view.getFloat64(at, true);
        this.#number('{"$numberDouble":"', doubleText(value), this.#relaxed && Number.isFinite(value));
        return at + 8;
      }
      case bsonTypes.decimal:
        this.#number('{"$numberDecimal":"', new Decimal128(this.#bson.subarray(at, at + 16)).toString(), false);
        return at + 16;
      case bsonTypes.bool:
        out.ascii(view.getUint8(at) ? 'true' : 'false');
        return at + 1;
      case bsonTypes.null:
        out.ascii('null');
        return at;
      case bsonTypes.objectId:
        return this.#objectId(at);
      case bsonTypes.date:
        return this.#date(at);
      default:
        this.#rareValue(type, at);
        return afterValue(this.#bson, type, at);
    }
  }

  /** An ObjectId's digits alone. */
  hex(at: number): void {
    this.#out.hex(this.#view, at, at + 12);
  }

  #rareValue(type: number | undefined, at: number): void {
    const out = this.#out;
    switch (type) {
      case bsonTypes.binData: {
        const subtype = this.#view.getUint8(at + 4);
        // That subtype repeats the length in front of its bytes.
        const start = at + (subtype === oldBinarySubtype ? 9 : 5);
        out.ascii('{"$binary":{"base64":"');
        out.at += out.bytes.write(
          this.#bson.toString('base64', start, afterValue(this.#bson, type, at)),
          out.at,
          'latin1',
        );
        out.ascii(`","subType":"${subtype.toString(16).padStart(2, '0')}"}`);
        break;
      }
      case bsonTypes.timestamp:
        out.ascii(`{"$timestamp":{"t":${this.#view.getUint32(at + 4, true)},"i":${this.#view.getUint32(at, true)}}`);
        break;
      case bsonTypes.regex: {
        out.ascii('{"$regularExpression":{"pattern":');
        const options = this.#name(at);
        out.ascii(',"options":');
        this.#name(options);
        out.ascii('}');
        break;
      }
      case bsonTypes.symbol:
      case bsonTypes.javascript:
        out.ascii(type === bsonTypes.symbol ? '{"$symbol":' : '{"$code":');
        this.#string(at);
        break;
      case bsonTypes.javascriptWithScope: {
        out.ascii('{"$code":');
        const scope = this.#string(at + 4);
        out.ascii(',"$scope":');
        this.#container(scope, true);
        break;
      }
      case bsonTypes.dbPointer: {
        out.ascii('{"$dbPointer":{"$ref":');
        const id = this.#string(at);
        out.ascii(',"$id":');
        this.#objectId(id);
        out.ascii('}');
        break;
      }
      case bsonTypes.undefined:
        out.ascii('{"$undefined":true');
        break;
      case bsonTypes.minKey:
      case bsonTypes.maxKey:
        out.ascii(type === bsonTypes.minKey ? '{"$minKey":1' : '{"$maxKey":1');
    }
    out.ascii('}');
  }

  #container(start: number, named: boolean): number {
    const bson = this.#bson;
    const out = this.#out;
    out.byte(named ? 0x7b : 0x5b);
    let at = start + 4;
    for (let type = bson[at]; type; type = bson[at]) {
      if (at > start + 4) out.byte(comma);
      at = named ? this.#name(at + 1) : afterName(bson, at + 1);
      if (named) out.byte(colon);
      at = this.value(type, at);
    }
    out.byte(named ? 0x7d : 0x5d);
    return at + 1;
  }

  #name(at: number): number {
    const end = afterName(this.#bson, at);
    this.#out.string(this.#view, at, end - 1);
    return end;
  }

  #string(at: number): number {
    const end = at + 4 + this.#view.getUint32(at, true);
    this.#out.string(this.#view, at + 4, end - 1);
    return end;
  }

  #number(wrapper: string, digits: string, bare: boolean): void {
    if (!bare) this.#out.ascii(wrapper);
    this.#out.ascii(digits);
    if (!bare) this.#out.ascii('"}');
  }

  #int64(at: number): number | bigint {
    const value = this.#view.getInt32(at + 4, true) * 2 ** 32 + this.#view.getUint32(at, true);
    return Number.isSafeInteger(value) ? value : this.#view.getBigInt64(at, true);
  }

  #objectId(at: number): number {
    this.#out.ascii('{"$oid":"');
    this.hex(at);
    this.#out.ascii('"}');
    return at + 12;
  }

  #date(at: number): number {
    const out = this.#out;
    const ms = this.#int64(at);
    out.ascii('{"$date":');
    if (this.#relaxed && ms >= 0 && ms <= lastRelaxedDate) {
      out.byte(quote);
      out.ascii(new Date(Number(ms)).toISOString().replace('.000', ''));
      out.byte(quote);
    } else this.#number('{"$numberLong":"', String(ms), false);
    out.ascii('}');
    return at + 8;
  }
}

/** The shortest text that reads back exactly, and that no reader takes for an integer. */
function doubleText(value: number): string {
  if (Object.is(value, -0)) return '-0.0';
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value);
}
