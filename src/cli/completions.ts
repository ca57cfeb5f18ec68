import { Argument, type Command } from 'commander';
import { completionScripts, wordsVariable } from './completion-scripts.ts';
import type { Terminal } from './terminal.ts';

type Candidate = [word: string, description: string];

export function addCompletionsCommand(program: Command, terminal: Terminal): void {
  program
    .command('completions')
    .description("print a shell's completion script")
    .addHelpText('after', '\nExample:\n  rivet completions bash > ~/.local/share/bash-completion/completions/rivet')
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(completionScripts)))
    .action((shell: keyof typeof completionScripts) => {
      const typed = process.env[wordsVariable];
      if (typed === undefined) return terminal.print(completionScripts[shell]);
      const [, ...words] = typed.split('\t');
      const partial = words.pop() ?? '';
      for (const candidate of candidates(program, words, partial)) {
        if (candidate[0].startsWith(partial)) terminal.print(candidate.join('\t'));
      }
    });
}

/** What may follow `words` on the command line. With none, the shell offers files. */
function candidates(command: Command, words: readonly string[], partial: string): Candidate[] {
  const help = command.createHelp();
  const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const choices = (values: readonly string[] = []): Candidate[] => values.map((value) => [value, '']);
  const [word, ...rest] = words;
  if (word !== undefined) {
    const valued = options.find(({ long, short, required }) => required && (word === long || word === short));
    if (valued) return rest.length > 0 ? candidates(command, rest.slice(1), partial) : choices(valued.argChoices);
    return candidates(command.commands.find((child) => child.name() === word) ?? command, rest, partial);
  }
  const [argument] = command.registeredArguments;
  const wantsFlag = partial.startsWith('-') || (!argument && command.commands.length === 0);
  if (wantsFlag) return options.map(({ long, flags, description }) => [long ?? flags, description]);
  if (argument) return choices(argument.argChoices);
  return help.visibleCommands(command).map((child) => [child.name(), child.description()]);
}
