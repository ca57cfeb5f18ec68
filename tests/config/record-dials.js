// Preloaded into the CLI: reports each connection and look-up that it attempts, and lets none of them happen.
import dns from 'node:dns';
import { writeSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';

function refuse() {
  writeSync(2, 'DIAL ATTEMPTED\n');
  throw new Error('This test allows no connection.');
}

Socket.prototype.connect = refuse;
for (const api of [dns, dns.promises]) {
  for (const name of Object.keys(api)) if (/^(?:lookup|resolve)/.test(name)) api[name] = refuse;
}
syncBuiltinESMExports();
