import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { machine, userInfo } from 'node:os';
import { join } from 'node:path';
import { command, onPath } from './command.ts';
import { withLock } from './lock.ts';
import { Unavailable } from './unavailable.ts';

/** Outside the home folder, because under root the servers run as `nobody`, who must be able to enter it. */
function cacheFolder(): string {
  const { uid } = userInfo();
  const folder = process.env.RIVET_TEST_CACHE ?? `/var/tmp/rivet-ts-cache-${uid}`;
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  if (lstatSync(folder).uid !== uid) throw new Error(`${folder} belongs to another user; set RIVET_TEST_CACHE`);
  return folder;
}

/** Fills a folder of the cache once, however many checkouts ask at the same time. A new `recipe` fills it anew. */
export async function cached(
  name: string,
  recipe: readonly string[],
  install: (folder: string) => Promise<void>,
): Promise<string> {
  const folder = join(cacheFolder(), `${name}-${createHash('sha256').update(recipe.join()).digest('hex').slice(0, 8)}`);
  const ready = `${folder}.ready`;
  if (existsSync(ready)) return folder;
  await withLock(`${folder}.lock`, async () => {
    if (existsSync(ready)) return;
    rmSync(folder, { recursive: true, force: true });
    try {
      await install(folder);
    } catch (cause) {
      throw new Unavailable(`cannot install ${name}: ${(cause as Error).message}`, { cause });
    }
    writeFileSync(ready, recipe.join('\n'));
  });
  return folder;
}

/** Installs conda-forge packages and returns their prefix; the programs are in its `bin`. */
export function conda(name: string, packages: readonly string[]): Promise<string> {
  return cached(name, packages, async (prefix) => {
    const client = onPath('micromamba') ?? onPath('mamba') ?? onPath('conda');
    if (!client) throw new Error('none of micromamba, mamba and conda is on PATH');
    const env = { ...process.env, CONDA_PKGS_DIRS: join(cacheFolder(), 'conda-packages') };
    const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    await withLock(join(cacheFolder(), 'conda.lock'), () => command(client, args, { env }));
  });
}

export interface Unpacked {
  /** Holds `usr/bin`, `usr/sbin` and so on. */
  readonly root: string;
  /** Lets the programs find the libraries that were unpacked with them. */
  readonly env: { readonly LD_LIBRARY_PATH: string };
}

/** Unpacks Debian packages without installing them, so it needs no root. List the libraries too. */
export async function debian(name: string, packages: readonly string[]): Promise<Unpacked> {
  const root = await cached(name, packages, async (folder) => {
    if (!onPath('apt-get')) throw new Error('apt-get is not on PATH');
    const apt = join(folder, 'apt');
    mkdirSync(join(apt, 'lists/partial'), { recursive: true });
    const ownLists = ['-qq', '-o', `Dir::State::lists=${apt}/lists`, '-o', `Dir::Cache=${apt}`];
    await command('apt-get', [...ownLists, 'update']);
    await command('apt-get', [...ownLists, 'download', ...packages], { cwd: apt });
    for (const file of readdirSync(apt))
      if (file.endsWith('.deb')) await command('dpkg', ['-x', join(apt, file), folder]);
    rmSync(apt, { recursive: true });
  });
  const triplet = `${machine()}-linux-gnu`;
  return { root, env: { LD_LIBRARY_PATH: `${root}/usr/lib/${triplet}:${root}/lib/${triplet}` } };
}

/** Installs npm packages too large to be dev dependencies, and returns the folder that holds their `node_modules`. */
export function npm(name: string, packages: readonly string[]): Promise<string> {
  return cached(name, packages, async (folder) => {
    mkdirSync(folder);
    await command('npm', ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', ...packages]);
  });
}
