#!/usr/bin/env node
// Only what every command needs is loaded here, so that `--version` costs little more than Node itself.
import { versionLine } from '../version.ts';

const args = process.argv.slice(2);
if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) {
  process.stdout.write(`${versionLine}\n`);
} else {
  const { runCommandLine } = await import('./program.ts');
  await runCommandLine(args);
}
