import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { npm } from './programs.ts';
import { accepts, defineServer, freePort } from './server.ts';
import { note } from './stand.ts';

export const AZURITE_ACCOUNT = { name: 'rivettest', key: btoa('a dummy account key') };

/** The loopback port of Azurite's blob service. Later releases need Node 22. */
export const azurite = defineServer('azurite', async (site) => {
  const main = join(await npm('azurite', ['azurite@3.35.0']), 'node_modules/azurite/dist/src/blob/main.js');
  const port = await freePort();
  const flags = ['--inMemoryPersistence', '--disableTelemetry', '--skipApiVersionCheck', '--silent'];
  // Not by `site.start`: under root that runs programs as a user who may have no access to this Node.
  const child = spawn(process.execPath, [main, '--blobHost', '127.0.0.1', '--blobPort', `${port}`, ...flags], {
    cwd: site.folder,
    env: { AZURITE_ACCOUNTS: `${AZURITE_ACCOUNT.name}:${AZURITE_ACCOUNT.key}` },
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  if (child.pid !== undefined) note('pids', child.pid);
  child.unref();
  site.write('server.log', '');
  await site.until(() => accepts(port));
  return port;
});
