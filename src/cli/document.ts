import { type Command, Option } from 'commander';
import { RivetError } from '../index.ts';
import { writeOutputFile } from './output-file.ts';

export interface DocumentFlags {
  format: 'pretty' | 'json';
  output?: string;
}

/** Adds `--format` and `-o`, and refuses `-o` without JSON before the command does any work. */
export function withDocumentFlags(command: Command): Command {
  return command
    .addOption(new Option('--format <format>', 'how to print the result').choices(['pretty', 'json']).default('pretty'))
    .option('-o, --output <path>', 'with --format json: write to this file, in place of printing')
    .hook('preAction', () => {
      const { format, output } = command.opts<DocumentFlags>();
      if (output === undefined || format === 'json') return;
      throw new RivetError('CLI_OPTION_UNSUPPORTED', '--output writes JSON only. Add --format json.');
    });
}

/** Gives the failure instead of throwing it, as the document may hold a graver one. */
export function saveJson(path: string, document: unknown, flag: string): Promise<RivetError | undefined> {
  return writeOutputFile(flag, path, `${JSON.stringify(document, null, 2)}\n`).then(() => undefined, RivetError.from);
}
