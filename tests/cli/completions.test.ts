import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLI, Project } from '../harness/project.ts';
import { command } from '../stand/command.ts';

const cases: [typed: string, offered: string[]][] = [
  ['rivet jo', ['journal']],
  ['rivet state res', ['reset', 'reset-chunks', 'restore']],
  ['rivet --lock-wait 5 state sh', ['show']],
  ['rivet run -e state --no', ['--no-notify']],
  ['rivet metrics --h', ['--help', '--html']],
  ['rivet init --tls verify', ['verify-ca', 'verify-full']],
  ['rivet completions ', ['bash', 'elvish', 'fish', 'powershell', 'zsh']],
];

/** Each prints what the shell offers for `$TYPED`, one candidate to a line. */
const shells = {
  bash: [
    'bash',
    '-c',
    `eval "$(rivet completions bash)"; read -ra COMP_WORDS <<< "$TYPED"; [[ $TYPED == *' ' ]] && COMP_WORDS+=('')
     COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _rivet; printf '%s\\n' "\${COMPREPLY[@]}"`,
  ],
  fish: ['fish', '-c', 'rivet completions fish | source; complete -C "$TYPED"'],
  powershell: [
    'pwsh',
    '-c',
    `rivet completions powershell | Out-String | Invoke-Expression
     (TabExpansion2 $env:TYPED $env:TYPED.Length).CompletionMatches.CompletionText`,
  ],
};

describe.for(Object.entries(shells))('%s', ([, [program = '', ...args]]) => {
  const isInstalled = program === 'bash' || spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;
  test.runIf(isInstalled).each(cases)('completes "%s"', async (typed, offered) => {
    const project = new Project();
    chmodSync(project.write('rivet', `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`), 0o755);
    const quiet = {
      POWERSHELL_TELEMETRY_OPTOUT: '1',
      POWERSHELL_UPDATECHECK: 'Off',
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    };
    const env = { ...quiet, HOME: project.folder, PATH: `${project.folder}:${process.env.PATH}`, TYPED: typed };
    const output = await command(program, args, { cwd: project.folder, env });
    expect(output.match(/^\S+/gm)?.sort()).toEqual(offered);
  });
});

test('the value of a flag is left to the shell, which offers files', async () => {
  const outcome = await new Project().rivet(['completions', 'zsh'], { env: { RIVET_COMPLETE: 'rivet\trun\t-c\tr' } });
  expect(outcome).toMatchObject({ code: 0, stdout: '' });
});

test('an unknown shell is refused, and the known ones are named', async () => {
  const outcome = await new Project().rivet(['completions', 'csh']);
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('bash, elvish, fish, powershell, zsh') });
});
