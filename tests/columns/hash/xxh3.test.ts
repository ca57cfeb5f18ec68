import { xxh3 } from '@node-rs/xxhash';
import { expect, test } from 'vitest';
import { ByteBuffer } from '../../../src/columns/byte-buffer.ts';
import { hash64, hash128Low } from '../../../src/columns/hash/xxh3.ts';
import { Random } from '../../harness/random.ts';

test('both hashes agree with the library at every length', () => {
  const random = new Random('xxh3');
  for (let length = 0; length <= 260; length++) {
    const samples = [
      Buffer.alloc(length),
      Buffer.alloc(length, 0xff),
      ...Array.from({ length: 20 }, () => random.bytes(length)),
    ];
    for (const bytes of samples) {
      const input = new ByteBuffer();
      input.append(bytes);
      expect([hash64(input).toBigInt(), hash128Low(input).toBigInt()], bytes.toString('hex')).toEqual([
        xxh3.xxh64(bytes),
        BigInt.asUintN(64, xxh3.xxh128(bytes)),
      ]);
    }
  }
});
