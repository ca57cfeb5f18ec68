import type pg from 'pg';

/** Without a `navigator`, as on Node 20, `pg` loads all of `fetch` to learn whether it runs on Cloudflare. */
export async function loadDriver(): Promise<typeof pg> {
  const standIn = !('navigator' in globalThis) && Reflect.set(globalThis, 'navigator', { userAgent: 'Node.js' });
  try {
    return (await import('pg')).default;
  } finally {
    if (standIn) Reflect.deleteProperty(globalThis, 'navigator');
  }
}
