import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';
import { Terminal } from '../../src/cli/terminal.ts';

const terminal = new Terminal();

function tree(command: Command, parents: string[] = []): [path: string, command: Command][] {
  const path = [...parents, command.name()];
  return [[path.join(' '), command], ...command.commands.flatMap((child) => tree(child, path))];
}

function examplesOf(command: Command): string[] {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.split(/^Examples?:$/m)[1]?.match(/(?<=^ +)rivet .*/gm) ?? [];
}

test.each(tree(buildProgram(terminal)))('`%s --help` has an example that parses', (path, command) => {
  const examples = examplesOf(command);
  expect(examples).not.toEqual([]);
  for (const example of examples) {
    expect(example.startsWith(path), example).toBe(true);
    const program = buildProgram(terminal);
    const reached: string[] = [];
    for (const [name, leaf] of tree(program))
      if (leaf.commands.length === 0) leaf.action(() => void reached.push(name));
    const [, ...words] = example.replace(/ [>|] .*/, '').split(' ');
    program.parse(words, { from: 'user' });
    expect(reached).toEqual([expect.stringContaining(path)]);
  }
});
