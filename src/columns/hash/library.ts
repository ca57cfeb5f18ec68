import { createRequire } from 'node:module';

/** Required, not imported: to import a CommonJS package, Node first scans its source, which delays every run. */
export const { xxh3: nativeXxh3 }: typeof import('@node-rs/xxhash') = createRequire(import.meta.url)('@node-rs/xxhash');
