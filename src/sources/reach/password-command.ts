import { type ExecFileException, execFile } from 'node:child_process';
import type { PasswordCommand } from '../../config/settings.ts';
import { rememberSecret } from '../../errors/redact.ts';
import { RivetError, type TransientCause } from '../../errors/rivet-error.ts';
import { interrupted } from '../sql/errors.ts';

/** Room for any cloud's token, and within what the redactor's patterns can hold. */
const maxOutputBytes = 10 * 1024;
/** EX_TEMPFAIL of sysexits.h. */
const temporaryFailure = 75;

/** No failure quotes the command's arguments or what it printed: any of it may be a secret. */
export function runPasswordCommand(command: PasswordCommand, signal: AbortSignal | undefined): Promise<string> {
  const { program, args, directory: cwd, timeoutS } = command;
  const limits = { timeout: timeoutS * 1000, maxBuffer: maxOutputBytes, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd, signal, ...limits }, (failure, stdout) => {
      const password = stdout.replace(/\r?\n$/, '');
      rememberSecret(password);
      if (failure) reject(signal?.aborted ? interrupted() : failureOf(command, failure));
      else if (/^[^\0\r\n]+$/.test(password)) resolve(password);
      else reject(failed(command, 'did not print exactly one line. Make it print the password alone.'));
    });
    child.stdin?.end();
  });
}

function failureOf(command: PasswordCommand, { code, killed, signal }: ExecFileException): RivetError {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
    return failed(command, `printed more than ${maxOutputBytes} bytes. Make it print the password alone.`);
  }
  if (typeof code === 'string') {
    const remedy = 'No shell is used, so give the program and each argument as its own item, and check PATH.';
    return failed(command, `cannot be started (${code}). ${remedy}`);
  }
  if (killed) {
    const remedy = 'It must ask nothing; if it is only slow, raise `password_command_timeout_s`.';
    return failed(command, `did not end within ${command.timeoutS} s. ${remedy}`, 'connection');
  }
  const remedy = `Run it in ${command.directory} to see why.`;
  return failed(
    command,
    `ended with ${signal ?? `status ${code}`}. ${remedy}`,
    code === temporaryFailure ? 'connection' : undefined,
  );
}

function failed({ program }: PasswordCommand, what: string, transient?: TransientCause): RivetError {
  // A whole command line that was written as one item is cut short too.
  const [name] = program.split(/\s/);
  return new RivetError('SOURCE_PASSWORD_COMMAND_FAILED', `The password_command ${name} ${what}`, { transient });
}
