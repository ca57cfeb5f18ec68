import { Place } from '../../config/place.ts';
import { resolveSsh } from '../../config/resolve/ssh.ts';
import { sshSchema, type WrittenSsh } from '../../config/schema/source.ts';
import type { SshSettings } from '../../config/settings.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { SurveyOptions } from './options.ts';

/** The `ssh` block that the options stand for, held to a config's rules. */
export function writtenSsh({ ssh }: SurveyOptions): WrittenSsh | undefined {
  if (!ssh) return undefined;
  const { data, error } = sshSchema.safeParse(ssh);
  if (data) return data;
  const flags = error.issues.map(({ path }) => `--ssh-${path.join().replaceAll('_', '-')}`);
  throw new RivetError('CLI_VALUE_INVALID', `Give a valid ${flags.join(' and ')}.`);
}

export function sshSettings(options: SurveyOptions): SshSettings | undefined {
  const written = writtenSsh(options);
  const place = new Place({ file: 'In the --ssh flags', lineOf: () => undefined, log: options.log ?? (() => {}) });
  return written && resolveSsh(written, place, process.cwd());
}
