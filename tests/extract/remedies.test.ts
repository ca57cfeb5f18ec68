import { expect, test } from 'vitest';
import { runFaulty } from '../crash/faulty-build.ts';
import { range, Scene } from './scene.ts';

test.for([
  ['a quote', "pa'ssw0rd-marker", []],
  ['the look of a word', 'sunshine', []],
  ['--validate', 'Passw0rd-marker', ['--validate']],
] as const)('a password from --param, with %s, is not in the command that resumes', async ([, password, flags]) => {
  const scene = await Scene.of(range);
  scene.connectTo(scene.db.url.replace('@', ':${PW}@'));
  const args = ['run', '-c', 'rivet.yaml', '--json', '-p', `PW=${password}`, ...flags];
  const { stdout, stderr } = await runFaulty(scene, { way: 'before', pattern: '^publish', nth: 3 }, { args });
  const reports = scene.files('.rivet').map((path) => scene.read(`.rivet/${path}`));
  expect([stdout, stderr, ...reports].join()).not.toContain(password.slice(-6));
  expect(reports.join()).toContain('-p PW=***');
});
